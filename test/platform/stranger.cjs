// Becomes another user, and prints which of the paths on its stdin it can read, write or connect to.
const { once } = require("node:events");
const { accessSync, constants, readFileSync } = require("node:fs");
const { connect } = require("node:net");

const NOBODY = 65534;
const paths = JSON.parse(readFileSync(0, "utf8"));
// Not done by whoever spawns this, since Node and this file may lie where only root can read.
process.setgroups([]);
process.setgid(NOBODY);
process.setuid(NOBODY);

async function isOpen(path) {
  const attempts = path.endsWith(".sock")
    ? [() => once(connect(path).unref(), "connect")]
    : [constants.R_OK, constants.W_OK].map((mode) => async () => accessSync(path, mode));
  return (await Promise.allSettled(attempts.map((attempt) => attempt()))).some(({ status }) => status === "fulfilled");
}

Promise.all(paths.map(isOpen)).then((open) => {
  process.stdout.write(JSON.stringify(paths.filter((_, index) => open[index])), () => process.exit(0));
});
