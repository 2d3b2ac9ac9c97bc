// Draws Claude Code's prompt box, and appends what it is given to $MOCK_LOG. It reads no key while $MOCK_DEAF exists.
const { appendFileSync, existsSync } = require("node:fs");

const BORDER = "─".repeat(40);
const log = (entry) => appendFileSync(process.env.MOCK_LOG, `${JSON.stringify(entry)}\n`);
const draw = (box) => process.stdout.write(`\x1b[?2004h\x1b[2J\x1b[H${BORDER}\r\n❯ ${box}\r\n${BORDER}\x1b[2;3H`);

let typed = "";
process.stdin.setRawMode(true).setEncoding("utf8");
log({ cwd: process.cwd(), args: process.argv.slice(2) });
draw("");

const waiting = setInterval(() => {
  if (existsSync(process.env.MOCK_DEAF ?? "")) return;
  clearInterval(waiting);
  process.stdin.on("data", (keys) => {
    typed += keys;
    // As in the real one, an Enter that comes in the same breath as a paste is part of it.
    if (keys === "\r") {
      log({ prompt: typed.replace("\x1b[200~", "").replace("\x1b[201~\r", "") });
      typed = "";
    }
    draw(typed && "[Pasted text]");
  });
}, 20);
