import { connect } from "node:net";
import { fieldsOf, parseRecord, stringOf } from "./json";
import type { StateFolder } from "./state-folder";

/** How long a hook waits for a person. */
export const ANSWER_TIMEOUT_MS = 12 * 3_600_000;

export interface HookCall {
  agent: string;
  payload: string;
  pid: number;
  at: number;
}

/** The hub's answer to a hook, or "" if none comes in time. Agents wait for this, so it does without the protocol's libraries. */
export function askHub(state: StateFolder, params: HookCall, deadlineMs: number, method = "hook"): Promise<string> {
  return new Promise<string>((resolve) => {
    const request = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
    const socket = connect(state.socket("hub"));
    const timer = setTimeout(() => socket.destroy(), deadlineMs);
    let [received, output] = [Buffer.alloc(0), ""];
    socket.on("error", () => {});
    socket.on("close", () => {
      clearTimeout(timer);
      resolve(output);
    });
    socket.on("data", (chunk) => {
      received = Buffer.concat([received, chunk]);
      const [header = "", length] = /^Content-Length: (\d+)\r\n\r\n/.exec(received.toString("latin1", 0, 40)) ?? [];
      if (received.length !== header.length + Number(length)) return;
      output = stringOf(fieldsOf(parseRecord(received.subarray(header.length))?.result).output) ?? "";
      socket.destroy();
    });
    socket.write(`Content-Length: ${Buffer.byteLength(request)}\r\n\r\n${request}`);
  }).catch(() => "");
}
