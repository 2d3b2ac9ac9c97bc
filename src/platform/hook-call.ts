import { connect } from "node:net";
import { type Fields, fieldsOf, numberOf, parseRecord, stringOf } from "./json";
import type { StateFolder } from "./state-folder";

/** How long a hook waits for the hub, unless a person is asked. */
export const HOOK_DEADLINE_MS = 1700;
/** How long a hook waits for a person. */
export const ANSWER_TIMEOUT_MS = 12 * 3_600_000;

/** A hook in this agent's name is answered with its own payload, by which Doctor knows that hooks get through. */
export const ECHO_AGENT = "echo";

export interface HookCall {
  agent: string;
  payload: string;
  pid: number;
  at: number;
}

export interface AskOptions {
  method?: string;
  /** These two are for the long wait in which a person reviews a write. */
  onWait?(): void;
  signal?: AbortSignal;
}

/** The hub's answer to a hook, or "" if none comes in time. Agents wait for this, so it does without the protocol's libraries. */
export async function askHub(
  state: StateFolder,
  call: HookCall,
  deadlineMs: number,
  { method = "hook", onWait, signal }: AskOptions = {},
): Promise<string> {
  const answer = await request(state, method, call, deadlineMs);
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
