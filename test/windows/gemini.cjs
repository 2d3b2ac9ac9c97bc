// Stands in for Gemini CLI: runs the installed SessionStart hook through a shell, as agents do on Windows, and stays.
const { execSync } = require("node:child_process");
const { readFileSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");

const [session_id] = process.argv.slice(2);
const { hooks } = JSON.parse(
  readFileSync(join(process.env.GEMINI_CLI_HOME, ".gemini/extensions/handbell/hooks/hooks.json")),
);
const input = JSON.stringify({ session_id, cwd: process.cwd(), hook_event_name: "SessionStart" });
execSync(hooks.SessionStart[0].hooks[0].command, { input });
writeFileSync(`${session_id}.started`, String(process.pid));
setInterval(() => {}, 60_000);
