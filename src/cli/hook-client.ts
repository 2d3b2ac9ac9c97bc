// Agents wait for this program, so it loads next to nothing, never starts a hub, and says nothing when it has no answer.
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { ownEnvironment } from "../platform/environment";
import { presenceFileName } from "../platform/presence";
import { StateFolder } from "../platform/state-folder";

const DEADLINE_MS = 1700;

export function runHook(agent = "", mode = ""): void {
  const leave = () => process.exit(0);
  process.on("uncaughtException", leave);
  setTimeout(leave, Math.max(DEADLINE_MS - performance.now(), 300));

  const chunks: Buffer[] = [];
  process.stdin.on("data", (chunk) => chunks.push(chunk));
  process.stdin.on("end", () => {
    const state = StateFolder.of(ownEnvironment());
    const payload = Buffer.concat(chunks).toString();
    const pid = Number(process.env.HANDBELL_HOOK_PARENT) || process.ppid;
    keepPresence(state, presenceFileName(agent, pid), mode, payload);

    const params = { agent, payload, pid, at: performance.timeOrigin };
    const request = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "hook", params });
    const socket = connect(state.socket("hub"));
    socket.write(`Content-Length: ${Buffer.byteLength(request)}\r\n\r\n${request}`);
    let received = Buffer.alloc(0);
    socket.on("close", leave).on("data", (chunk) => {
      received = Buffer.concat([received, chunk]);
      const [header = "", length] = /^Content-Length: (\d+)\r\n\r\n/.exec(received.toString("latin1", 0, 40)) ?? [];
      if (received.length === header.length + Number(length)) {
        process.stdout.write(JSON.parse(received.toString("utf8", header.length)).result?.output ?? "", leave);
      }
    });
  });
}

function keepPresence(state: StateFolder, name: string, mode: string, payload: string): void {
  const path = state.file("presence", name);
  if (mode === "forget") rmSync(path, { force: true });
  if (mode !== "remember") return;
  mkdirSync(state.file("presence"), { recursive: true, mode: 0o700 });
  writeFileSync(`${path}.${process.pid}`, payload, { mode: 0o600 });
  renameSync(`${path}.${process.pid}`, path);
}
