import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import Mocha from "mocha";

/** What VS Code calls, under test-electron and code-server alike. The results go to a file, since each relays output its own way. */
export async function run() {
  const mocha = new Mocha({ timeout: 120_000, reporter: class {} });
  mocha.suite.emit("pre-require", globalThis, "suite", mocha);
  await import("./suite");
  const results = [];
  await new Promise((resolve) => {
    mocha
      .run(resolve)
      .on("pass", ({ title }) => results.push({ title }))
      .on("fail", ({ title }, error) => results.push({ title, error: `${error.stack}\n${error.cause?.stack ?? ""}` }));
  });
  writeFileSync(join(homedir(), "results.json"), JSON.stringify(results));
}
