#!/usr/bin/env node
// Stands in for Claude Code where a test is the same for every agent. It keeps a registry entry and a transcript, asks the
// scripted model and runs its shell commands, and has no permissions, hooks or plugins.
// It appends what it is given to $MOCK_LOG, and reads no key while $MOCK_DEAF exists. With $MOCK_SCREEN it draws only that.
const { spawn } = require("node:child_process");
const { randomUUID } = require("node:crypto");
const { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } = require("node:fs");
const { dirname, join } = require("node:path");
const { text } = require("node:stream/consumers");

const { env, pid } = process;
const args = process.argv.slice(2);
const option = (name) =>
  args.find((arg) => arg.startsWith(`${name}=`))?.slice(name.length + 1) ??
  (args.includes(name) ? args[args.indexOf(name) + 1] : undefined);
const log = (entry) => env.MOCK_LOG && appendFileSync(env.MOCK_LOG, `${JSON.stringify(entry)}\n`);

const cwd = process.cwd();
const home = join(env.HOME, ".claude");
const sessionId = option("--session-id") ?? option("--resume") ?? randomUUID();
const model = option("--model") ?? "claude-sonnet-5-6";
const transcript = join(home, "projects", cwd.replace(/\W/g, "-"), `${sessionId}.jsonl`);
const registration = join(home, "sessions", `${pid}.json`);
const isHeadless = args.includes("-p");
const startedAt = Date.now();
const messages = existsSync(transcript)
  ? readFileSync(transcript, "utf8")
      .trim()
      .split("\n")
      .flatMap((line) => JSON.parse(line).message ?? [])
  : [];

function register(status) {
  const entrypoint = isHeadless ? "sdk-cli" : "cli";
  writeFileSync(
    registration,
    JSON.stringify({ pid, sessionId, cwd, startedAt, kind: "interactive", entrypoint, status }),
  );
}

function emit(event) {
  if (args.includes("stream-json")) console.log(JSON.stringify(event));
}

function say(message) {
  messages.push(message);
  const record = { type: message.role, message, cwd, timestamp: new Date().toISOString() };
  appendFileSync(transcript, `${JSON.stringify(record)}\n`);
  emit(record);
}

async function turn(prompt) {
  log({ prompt });
  register("busy");
  say({ role: "user", content: prompt });
  for (;;) {
    const body = JSON.stringify({ model, messages, tools: [{ name: "Bash" }] });
    const response = await fetch(`${env.ANTHROPIC_BASE_URL}/v1/messages`, { method: "POST", body });
    const message = await response.json();
    if (!response.ok) {
      emit({ type: "system", subtype: "api_retry", error_status: response.status });
      continue;
    }
    say(message);
    const calls = message.content.filter(({ type }) => type === "tool_use");
    if (calls.length === 0) {
      register("idle");
      return message.content[0].text;
    }
    for (const { id, input } of calls) {
      const content = await text(spawn("/bin/sh", ["-c", `exec ${input.command}`], { detached: true }).stdout);
      say({ role: "user", content: [{ type: "tool_result", tool_use_id: id, content }] });
    }
  }
}

async function runHeadless() {
  emit({ type: "system", subtype: "init", session_id: sessionId, model });
  emit({ type: "result", subtype: "success", result: await turn(await text(process.stdin)) });
}

function runInTerminal() {
  const border = "─".repeat(40);
  let [typed, answer] = ["", ""];
  const box = () => `${answer}\r\n${border}\r\n❯ ${typed && "[Pasted text]"}\r\n${border}\x1b[3;3H`;
  const draw = () => process.stdout.write(`\x1b[?2004h\x1b[2J\x1b[H${env.MOCK_SCREEN ?? box()}`);
  const take = async (keys) => {
    // As in the real one, an Enter that comes in the same breath as a paste is part of it.
    const prompt = keys === "\r" && typed.replace("\x1b[200~", "").replace("\x1b[201~", "");
    typed = prompt ? "" : typed + keys;
    log({ keys });
    const answering = prompt && turn(prompt);
    draw();
    if (!answering) return;
    answer = await answering;
    draw();
  };
  process.stdin.setRawMode(true).setEncoding("utf8");
  draw();
  const waiting = setInterval(() => {
    if (existsSync(env.MOCK_DEAF ?? "")) return;
    clearInterval(waiting);
    process.stdin.on("data", take);
  }, 20);
}

if (args.includes("--version")) console.log(`${env.MOCK_VERSION ?? "2.1.358"} (Claude Code)`);
else if (!args.includes("plugin")) {
  log({ cwd, args, env });
  for (const path of [transcript, registration]) mkdirSync(dirname(path), { recursive: true });
  register("idle");
  process.on("exit", () => rmSync(registration, { force: true }));
  (isHeadless ? runHeadless : runInTerminal)();
}
