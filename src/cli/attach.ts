import { connectToKeeper, type KeeperViewer } from "../keeper/client";
import { HandbellError } from "../platform/errors";
import type { Session } from "../protocol/session";
import { clientOptions } from "./client-options";
import { EXIT_CODES, tell } from "./output";

/** Ctrl+], as a byte and in the two keyboard protocols that an agent may have turned on. */
const DETACH_KEYS = ["\x1d", "\x1b[93;5u", "\x1b[27;5;93~"];
/** Undoes what an agent may have asked of the terminal: the other screen, mouse and focus reports, paste brackets, keyboard protocols. */
const RESTORE_TERMINAL = "\x1b[<u\x1b[>4m\x1b[?1047;1000;1002;1003;1004;1006;2004;2031l\x1b[?25h\x1b[0m";

export function terminalSize(): { columns: number; rows: number } | undefined {
  const { isTTY, columns, rows } = process.stdout;
  return isTTY && columns > 1 && rows > 1 ? { columns, rows } : undefined;
}

export function requireTerminal(otherwise: string): void {
  if (!process.stdin.isTTY || !process.stdout.isTTY)
    throw new HandbellError("usage", `This needs a terminal. ${otherwise}`);
}

async function openKeeper(id: string, host: string | undefined): Promise<KeeperViewer | undefined> {
  if (!host) return connectToKeeper(clientOptions().state, id);
  const { holdBridge } = await import("./hosts/reaching");
  const { CHECKS_FOR_KEEPER } = await import("../protocol/hosts/answers");
  const { bridge, release } = await holdBridge(host);
  const keeper: KeeperViewer | undefined = await bridge.open(CHECKS_FOR_KEEPER, id);
  if (keeper) keeper.onClose(release);
  else release();
  return keeper;
}

/** Joins this terminal to the session's until the agent ends or the user detaches. */
export async function attachTerminal(session: Session): Promise<void> {
  const keeper = session.owner?.keeper && (await openKeeper(session.owner.keeper, session.host));
  if (!keeper) throw new HandbellError("failed", "The session has ended.");
  const { promise: parted, resolve: part } = Promise.withResolvers<{ message?: string; failed?: boolean }>();
  const ignore = () => {};
  const resize = () => {
    const size = terminalSize();
    if (size) keeper.request("resize", size).catch(ignore);
  };

  keeper.onNotice("data", ({ data }) => process.stdout.write(data));
  keeper.onNotice("exited", ({ record: { exit } }) => part({ failed: exit?.code !== 0 && !exit?.stopped }));
  keeper.onClose(() => part({ message: "The connection to the session was lost. Attach to it again.", failed: true }));
  process.stdout.on("resize", resize);
  process.stdin.setRawMode(true).setEncoding("utf8");
  process.stdin.on("data", (data: string) => {
    // One read can hold the key together with others, or with the terminal's replies to the agent.
    const detachAt = Math.min(...DETACH_KEYS.map((key) => data.indexOf(key)).filter((index) => index >= 0));
    if (detachAt > 0) keeper.request("input", { data: data.slice(0, detachAt) }).catch(ignore);
    if (detachAt < data.length) part({ message: `Detached. The session goes on: handbell attach ${session.id}` });
  });
  process.stdout.write("\x1b[2J\x1b[H");
  keeper.request("attach", { size: terminalSize() }).catch(ignore);

  const { message, failed } = await parted;
  keeper.close();
  process.stdin.setRawMode(false).pause();
  process.stdout.off("resize", resize).write(`${RESTORE_TERMINAL}\r\n`);
  if (message) tell(message);
  if (failed) process.exitCode = EXIT_CODES.failed;
}
