import { connect } from "node:net";
import { type Fields, fieldsOf, numberOf, parseRecord, stringOf } from "./json";
import type { StateFolder } from "./state-folder";

/** How long a hook waits for the hub, unless a person is asked. */
export const HOOK_DEADLINE_MS = 1700;

export interface HookCall {
  agent: string;
  payload: string;
  pid: number;
  at: number;
}

/** For the one wait that may be long, in which a person reviews a write. */
export interface Patience {
  onWait?(): void;
  signal?: AbortSignal;
}

/** The hub's answer to a hook, or "" if none comes in time. Agents wait for this, so it does without the protocol's libraries. */
export async function askHub(
  state: StateFolder,
  call: HookCall,
  deadlineMs: number,
  { onWait, signal }: Patience = {},
): Promise<string> {
  const answer = await request(state, "hook", call, deadlineMs);
  const waitMs = numberOf(answer?.waitMs);
  if (waitMs) onWait?.();
  // The first answer is then a refusal, which stands unless the review has an outcome.
  const outcome = waitMs ? await request(state, "reviewedHook", call, waitMs, signal) : undefined;
  return stringOf((outcome ?? answer)?.output) ?? "";
}

function request(state: StateFolder, method: string, params: HookCall, deadlineMs: number, signal?: AbortSignal) {
  return new Promise<Fields | undefined>((resolve) => {
    const request = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
    const socket = connect({ path: state.socket("hub"), signal });
    const timer = setTimeout(() => socket.destroy(), deadlineMs);
    let received = Buffer.alloc(0);
    let result: unknown;
    socket.on("error", () => {});
    socket.on("close", () => {
      clearTimeout(timer);
      resolve(result ? fieldsOf(result) : undefined);
    });
    socket.on("data", (chunk) => {
      received = Buffer.concat([received, chunk]);
      const [header = "", length] = /^Content-Length: (\d+)\r\n\r\n/.exec(received.toString("latin1", 0, 40)) ?? [];
      if (received.length !== header.length + Number(length)) return;
      result = parseRecord(received.subarray(header.length))?.result;
      socket.destroy();
    });
    socket.write(`Content-Length: ${Buffer.byteLength(request)}\r\n\r\n${request}`);
  }).catch(() => undefined);
}
