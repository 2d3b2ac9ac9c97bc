import { randomUUID } from "node:crypto";
import type { LookForProblems } from "../../context/checks/check-runner";
import { within } from "../../platform/awake-time";
import type { ProblemsSeen } from "../../protocol/requests/checks";
import type { Windows } from "../windows";

const ANSWER_WITHIN_MS = 60_000;
const MAX_FILES = 100;

/** Only a window knows what the editor's language services report. */
export class EditorProblems {
  private readonly asked = new Map<string, (seen: ProblemsSeen) => void>();

  constructor(private readonly windows: Windows) {}

  /** So that the window can tell later which problems are new. */
  noteEarlier(root: string, paths: string[] = [], turnStartedAt = Date.now()): void {
    const { peer, inWorkspace } = this.windows.listenerFor(root);
    if (inWorkspace) void peer?.notify("noteProblems", { at: turnStartedAt, paths: paths.slice(0, MAX_FILES) });
  }

  readonly lookFor: LookForProblems = async (all, level, { root, cancelled, turnStartedAt = 0 }) => {
    const blind = (reason: string, paths = all) => ({ findings: [], unseen: paths.map((path) => ({ path, reason })) });
    const { peer, inWorkspace } = this.windows.listenerFor(root);
    if (!peer || !inWorkspace) return blind("No window has this project open.");
    const id = randomUUID();
    const { promise, resolve } = Promise.withResolvers<ProblemsSeen>();
    const over = AbortSignal.any([cancelled, peer.closed]);
    over.addEventListener("abort", () =>
      resolve(blind(cancelled.aborted ? "It was interrupted." : "The window was closed.")),
    );
    this.asked.set(id, resolve);
    void peer.notify("lookForProblems", { id, paths: all.slice(0, MAX_FILES), level, since: turnStartedAt });
    const seen = (await within(ANSWER_WITHIN_MS, promise)) ?? blind("The window did not answer in time.");
    this.asked.delete(id);
    const { unseen } = blind(`Only ${MAX_FILES} files are looked at.`, all.slice(MAX_FILES));
    return { ...seen, unseen: [...seen.unseen, ...unseen] };
  };

  answer(id: string, seen: ProblemsSeen): void {
    this.asked.get(id)?.(seen);
  }
}
