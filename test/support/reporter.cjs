const { reporters } = require("mocha");

const SLOWEST_FILES = 8;

/** Mocha's usual report, then where the time went, with the totals as its last line. */
module.exports = class extends reporters.Spec {
  constructor(runner, options) {
    super(runner, options);
    const milliseconds = new Map();
    runner.on("pass", ({ file, duration }) => milliseconds.set(file, (milliseconds.get(file) ?? 0) + duration));
    // A long run's failures can be looked into before it ends.
    runner.on("fail", (_test, error) => console.log(String(error.message).slice(0, 2000).replace(/^/gm, "       ")));
    runner.once("end", () => {
      for (const [file, time] of [...milliseconds].sort((a, b) => b[1] - a[1]).slice(0, SLOWEST_FILES))
        console.log(`${String(Math.round(time / 1000)).padStart(6)} s  ${file?.replace(/.*[\\/]test[\\/]/, "")}`);
      console.log(`${this.stats.passes} passed, ${this.stats.failures} failed`);
    });
  }
};
