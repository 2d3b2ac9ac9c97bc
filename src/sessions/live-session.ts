import { count, oneLine } from "../platform/text";
import { type Owner, sessionKey } from "../protocol/session";
import type { Catalog } from "../transcripts/catalog";
import type { Transcript } from "../transcripts/transcript-index";
import type { HookReport } from "./hook-reports";
import type { Ownership } from "./ownership";
import { judge, type Verdict } from "./state";
import type { KeptTerminal } from "./terminals/kept-terminal";

export const ILLEGIBLE = "Handbell does not understand what its terminal shows";
const MAX_DETAIL_CHARACTERS = 400;

/** A session that some process certainly owns. */
export interface LiveSession extends Ownership, Verdict {
  owner: Owner;
  cwd?: string;
  startedAt: number;
  /** Its own turn is over. */
  onlySubagentsWork?: boolean;
  /** Its terminal shows something that the agent's adapter cannot read, so nothing is typed there. */
  isIllegible?: boolean;
  queuedPrompts?: string[];
}

interface Observations {
  report?: HookReport;
  transcript?: Transcript;
  viewer?: KeptTerminal;
  blindSpot(): string | undefined;
  /** Its agent waits for a check, and may look at rest meanwhile. */
  isChecking?: boolean;
}

export function liveSessionOf(ownership: Ownership, observations: Observations): LiveSession {
  const { report, transcript, viewer, blindSpot, isChecking } = observations;
  const { record, terminal, task } = ownership;
  const startedAt = terminal?.claim.createdAt ?? record?.process?.startedAt;
  const isIllegible = (terminal ?? viewer)?.isIllegible(record?.state !== undefined);
  const verdict: Verdict = task
    ? { state: "working" }
    : judge({
        record,
        screen: terminal?.reading,
        isStarting: terminal && !terminal.upSince && !isIllegible,
        reported: report?.hasEnded ? undefined : report?.turn,
        transcribed: transcript?.turn,
        ownedSince: startedAt,
        ranCommandSinceAsking: ownership.ranCommandSinceAsking,
      });
  if (isChecking && verdict.state === "ready")
    Object.assign(verdict, { state: "working", detail: undefined, failure: undefined });
  const queued = (terminal ?? viewer)?.waiting;
  const waiting = queued?.length ? `${count(queued.length, "message")} waiting to be sent` : undefined;
  const unseen = terminal || task || verdict.state === "needs-input" ? undefined : blindSpot();
  const detail = [verdict.detail, isIllegible && ILLEGIBLE, waiting, unseen].filter(Boolean).join(" · ");
  const owner = ownerOf(ownership, viewer);
  return {
    ...ownership,
    ...verdict,
    owner,
    isIllegible,
    queuedPrompts: queued?.length ? queued.map(({ text }) => oneLine(text)) : undefined,
    detail: oneLine(detail, MAX_DETAIL_CHARACTERS) || undefined,
    quiet: verdict.quiet || owner.kind === "task" || owner.kind === "headless",
    cwd: record?.cwd ?? terminal?.claim.cwd ?? report?.cwd,
    startedAt: startedAt ?? 0,
  };
}

function ownerOf({ agent, record, lineage, terminal, task }: Ownership, viewer: KeptTerminal | undefined): Owner {
  const pid = record?.process?.pid ?? terminal?.record?.agent?.pid ?? task?.pid;
  const named = (where: string) => ({ pid, description: pid ? `${where} (pid ${pid})` : where });
  if (terminal) return { kind: "handbell", keeper: terminal.claim.keeper, ...named("a Handbell terminal") };
  if (task) return { kind: "task", ...named(`the Handbell task ${task.id}`) };
  const kind = record?.kind ?? "terminal";
  const places = {
    terminal: "in another terminal",
    background: "in the background",
    headless: "run by another program",
  };
  const ancestors = lineage.slice(1).map((ancestor) => ancestor.pid);
  return { kind, keeper: viewer?.claim.keeper, ancestors, ...named(`${agent.label} ${places[kind]}`) };
}

/**
 * Some agents' subagents are live sessions of their own, and outlast the turn that started them.
 * The user sees the parent: it needs input if one of them does, and works until they are all done.
 */
export function passStatesToParents(live: Map<string, LiveSession>, catalog: Catalog): void {
  const parentOf = ({ agent, id }: LiveSession) => {
    const parentId = catalog.get(agent, id)?.parentId;
    return parentId === undefined ? undefined : live.get(sessionKey({ agent: agent.id, id: parentId }));
  };
  for (const subagent of live.values()) {
    const { state, detail } = subagent;
    const ancestors = new Set([subagent]);
    for (const session of ancestors) ancestors.add(parentOf(session) ?? session);
    for (const parent of [...ancestors].slice(1)) {
      // A screen that Handbell can read shows its subagents' questions too, and knows sooner that one was answered.
      if (state === "needs-input" && !parent.terminal && parent.state !== state)
        Object.assign(parent, { state, detail, failure: undefined });
      else if (state !== "ready" && parent.state === "ready")
        Object.assign(parent, {
          state: "working",
          detail: "Its subagents are working",
          failure: undefined,
          onlySubagentsWork: true,
        });
    }
  }
}
