import { readdir, readFile } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import type { Environment } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { IS_NEW_ENOUGH, MINIMUM_NODE } from "../../platform/installation/executable";
import { oneLine } from "../../platform/text";
import { runOverSsh } from "./ssh";

const EXIT = { noNode: 96, noBuild: 95, ofSsh: 255 };
/** What only the editor needs, or what a copy in a state folder has gathered. */
const LEFT_HERE = /^(extension\.js|page|manual|compiled|contents\.json|hooks-updated)(\/|$)|\/win32-/;
/** Where people's own Nodes are, and those that editors' servers bring. A login over SSH often has a bare PATH. */
const NODES = [
  '"$(command -v node)"',
  '"$HOME"/.nvm/versions/node/*/bin/node "$HOME"/.local/share/fnm/node-versions/*/installation/bin/node',
  '"$HOME"/.volta/bin/node /usr/local/bin/node /opt/homebrew/bin/node',
  '"$HOME"/.*-server*/cli/servers/*/server/node "$HOME"/.*-server*/bin/*/node "$HOME"/.*-server*/bin/*/*/node',
  '/usr/lib/code-server/lib/node "$HOME"/.local/lib/code-server-*/lib/node',
];

/** Copies this build to a host's state folder, to run on a Node that is there. It stops nothing that runs there. */
export async function installOn(
  host: string,
  distFolder: string,
  env: Environment,
  signal?: AbortSignal,
): Promise<void> {
  const script = await installScript(distFolder);
  const { ssh, ended } = runOverSsh(host, env, "sh", signal);
  ssh.stdin.end(script);
  void text(ssh.stdout).catch(() => {});
  const { code, complaints, failure } = await ended;
  if (code === 0) return;
  const causes: Record<number, string> = {
    [EXIT.noNode]: `it has no Node.js ${MINIMUM_NODE} or later. Install one there, or open the machine once with VS Code's Remote-SSH, whose server brings one`,
    [EXIT.noBuild]: `Handbell has no build for its system (${oneLine(complaints.slice(-40))})`,
  };
  if (typeof code !== "number" || code === EXIT.ofSsh) throw failure;
  throw new HandbellError(
    "failed",
    `Could not install Handbell on ${host}: ${causes[code] ?? oneLine(complaints.slice(-400), 400)}.`,
  );
}

async function installScript(distFolder: string): Promise<string> {
  const files: Record<string, string> = {};
  for (const entry of await readdir(distFolder, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    const name = relative(distFolder, path).replaceAll(sep, "/");
    if (entry.isFile() && !LEFT_HERE.test(name)) files[name] = await readFile(path, "latin1");
  }
  const packed = (await promisify(gzip)(JSON.stringify(files))).toString("base64");
  return `for node in ${NODES.join(" ")} ""; do
  [ -x "$node" ] && "$node" -e "${IS_NEW_ENOUGH}" </dev/null >/dev/null 2>&1 && break
done
[ -n "$node" ] || exit ${EXIT.noNode}
exec "$node" - <<'END'
const fs = require("node:fs"), path = require("node:path");
const files = JSON.parse(require("node:zlib").gunzipSync(Buffer.from("${packed}", "base64")));
const system = process.platform + "-" + process.arch;
if (!Object.keys(files).some((name) => name.includes("/" + system + "/"))) {
  console.error(system);
  process.exit(${EXIT.noBuild});
}
const folder = fs.mkdtempSync(path.join(require("node:os").tmpdir(), "handbell-"));
try {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content, { encoding: "latin1", mode: 0o700 });
  }
  const args = [path.join(folder, "cli.js"), "install-runtime"];
  process.exitCode = require("node:child_process").spawnSync(process.execPath, args, { stdio: "inherit" }).status ?? 1;
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
fs.rmSync(folder, { recursive: true, force: true });
END
`;
}
