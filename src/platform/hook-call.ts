import { connect } from "node:net";
import type { StateFolder } from "./state-folder";

/** How long a hook waits for the hub, unless a person is asked. */
export const HOOK_DEADLINE_MS = 1700;
/** How long a hook waits for a person. */
export const ANSWER_TIMEOUT_MS = 12 * 3_600_000;

/** A hook in this agent's name is answered with its own payload, by which Doctor knows that hooks get through. */
export const ECHO_AGENT = "echo";

/** In a reply, how long the hook is to wait for a person. */
export const WAIT_HEADER = "Wait-Milliseconds";

export interface HookCall {
  agent: string;
  payload: string;
  pid: number;
  at: number;
  /** It offers a permission prompt for a person to answer, and tells of nothing else. */
  asksPerson?: boolean;
}

/** Both are for the long wait for a person. */
export interface AskOptions {
  onWait?(): void;
  signal?: AbortSignal;
}

/** The hub's answer to a hook, or "" if none comes in time. */
export async function askHub(
  state: StateFolder,
  call: HookCall,
  deadlineMs: number,
  { onWait, signal }: AskOptions = {},
): Promise<string> {
  const path = `/${call.agent}/${call.pid}?at=${call.at}${call.asksPerson ? "&ask" : ""}`;
  const reply = await post(state, path, call.payload, deadlineMs);
  if (!reply?.waitMs) return reply?.output ?? "";
  onWait?.();
  // The first reply may be a refusal, which stands unless the wait has an outcome.
  return ((await post(state, `${path}&wait`, call.payload, reply.waitMs, signal)) ?? reply).output;
}

/** Agents wait for this, so it does without `node:http`, which takes longer to load than the hub to answer. */
function post(state: StateFolder, path: string, body: string, deadlineMs: number, signal?: AbortSignal) {
  return new Promise<{ output: string; waitMs: number } | undefined>((resolve) => {
    const socket = connect({ path: state.socket("hooks"), signal });
    const timer = setTimeout(() => socket.destroy(), deadlineMs);
    let received = "";
    socket.setEncoding("utf8").on("error", () => {});
    socket.on("data", (chunk) => {
      received += chunk;
    });
    socket.on("close", () => {
      clearTimeout(timer);
      const [, headers = "", output] = /^HTTP\S+ (?:200|409)(.*?)\r\n\r\n(.*)$/s.exec(received) ?? [];
      const numberIn = (name: string) => Number(new RegExp(`^${name}: (\\d+)`, "m").exec(headers)?.[1]);
      const isWhole = output !== undefined && Buffer.byteLength(output) === numberIn("Content-Length");
      resolve(isWhole ? { output, waitMs: numberIn(WAIT_HEADER) } : undefined);
    });
    const headers = `Host: localhost\r\nConnection: close\r\nContent-Length: ${Buffer.byteLength(body)}`;
    socket.write(`POST ${path} HTTP/1.1\r\n${headers}\r\n\r\n${body}`);
  }).catch(() => undefined);
}
