import { setTimeout as delay } from "node:timers/promises";
import { agentNamed } from "../../agents";
import { awakeSince } from "../../platform/awake-time";
import { HandbellError, unlessItFails } from "../../platform/errors";
import type { Patience } from "../../protocol/requests/waiting";
import { type Session, sessionKey } from "../../protocol/session";
import type { WaitResult } from "../../protocol/waiting";
import type { Reader } from "../../transcripts/reading/reader";
import type { RecordedTurn } from "../../transcripts/reading/turns";
import { addressOf } from "../../transcripts/sources";
import { SETTLE_MS } from "../bell";
import type { Listing, SessionName } from "../listing";
import type { PromptDelivery } from "../terminals/prompt-delivery";
import type { Tracker } from "../tracker";
import type { AwaitedMessage, AwaitedMessages } from "./awaited-messages";
import { BEGINS_WITHIN_MS, type Finding, findingOfQuestion, findingOfTurn } from "./findings";

const LOOK_EVERY_MS = 100;
/** A long turn takes long to read, and must leave the reader's thread free for most of the time. */
const PAUSE_PER_READING = 4;
const LOST_TRACK = "Handbell restarted, and does not know whether the message was sent. Read the session to see.";

interface Dependencies {
  tracker: Tracker;
  listing: Listing;
  promptDelivery: PromptDelivery;
  reader: Reader;
  awaitedMessages: AwaitedMessages;
}

type Wait = Patience & { abandoned: AbortSignal };

/** Waits for turns to end. The state of a session says when, and its transcript says which turn it was and how it went. */
export class SessionWaiting {
  constructor(private readonly dependencies: Dependencies) {}

  /** Until the session has nothing left to do. */
  untilDone(name: SessionName, wait: Wait): Promise<WaitResult> {
    const { promptDelivery, reader } = this.dependencies;
    let wasWorking = false;
    return this.watch(name, wait, async (session) => {
      const { isPending, obstacle, last } = promptDelivery.typingIn(session.owner?.keeper);
      wasWorking ||= session.state === "working";
      if (session.state === "working" || session.state === "needs-input" || isPending)
        return findingOfQuestion(session, obstacle);
      if (session.state === "unknown") return unknownOwner(session);

      const address = addressOf(session);
      const turn = address && (await reader.run("readLastTurn", address));
      const isYetToBegin = last && !last.isCommand && (turn?.startedAt ?? 0) < last.at;
      if (isYetToBegin && awakeSince(last.at) < BEGINS_WITHIN_MS) return undefined;
      if (!turn) return { outcome: "completed", holdsForMs: wasWorking ? SETTLE_MS : 0 };
      const evidence = this.evidenceOf(session, turn);
      // Some versions of some agents leave even a last answer unmarked.
      const finding = findingOfTurn({ ...evidence, isUnfinished: evidence.isUnfinished && wasWorking });
      const quietForMs = wasWorking ? 0 : Math.max(0, Date.now() - Date.parse(session.updatedAt));
      return { ...finding, holdsForMs: finding.holdsForMs - quietForMs };
    });
  }

  /** Until the turn that this message starts is over. */
  async untilAnswered(messageId: string, wait: Wait): Promise<WaitResult> {
    const { awaitedMessages, promptDelivery } = this.dependencies;
    const message = awaitedMessages.get(messageId);
    if (!message) throw new HandbellError("failed", LOST_TRACK);
    const isQueued = () =>
      !message.typedAt && !message.dropped && promptDelivery.typingIn(message.keeper, messageId).isPending;
    const readTurn = this.turnReaderFor(message);
    const name = { agent: agentNamed(message.session.agent), id: message.session.id };

    const result = await this.watch(name, wait, async (session) => {
      const { dropped, typedAt, nextTypedAt, isCommand } = message;
      if (dropped) return { outcome: dropped.outcome, error: dropped.reason, holdsForMs: 0 };
      const { obstacle, last } = promptDelivery.typingIn(message.keeper, messageId);
      if (isQueued()) return findingOfQuestion(session, obstacle);
      if (!typedAt) return { outcome: "unknown", error: LOST_TRACK, holdsForMs: SETTLE_MS };
      if (!nextTypedAt && last?.isUnderway) return undefined;

      const turn = await readTurn(session, typedAt);
      const isPast = turn ? turn.isFollowed : nextTypedAt !== undefined;
      if (!isPast && (session.state === "working" || session.state === "needs-input"))
        return findingOfQuestion(session);
      if (!isPast && session.state === "unknown") return unknownOwner(session);
      return findingOfTurn({ ...this.evidenceOf(session, turn, typedAt), isCommand });
    });
    return { ...result, queued: isQueued() || undefined };
  }

  private async watch(
    name: SessionName,
    { timeoutMs = Number.POSITIVE_INFINITY, knownQuestion, abandoned }: Wait,
    look: (session: Session) => Promise<Finding | undefined>,
  ): Promise<WaitResult> {
    const { listing } = this.dependencies;
    const startedAt = Date.now();
    let held: { outcome?: string; since: number } = { since: startedAt };
    for (;;) {
      const lookedAt = Date.now();
      // A provisional id comes to stand for another, and a session that ends with nothing said is known no more.
      const session = listing.describe(
        unlessItFails(() => listing.find({ id: name.id, agent: name.agent.id })) ?? name,
      );
      const finding = await look(session);
      const about = { kind: "session", id: session.id, agent: session.agent, state: session.state } as const;
      const timeLeft = timeoutMs - awakeSince(startedAt);
      const isOver = timeLeft <= 0 || abandoned.aborted;
      if (held.outcome !== finding?.outcome) held = { outcome: finding?.outcome, since: lookedAt };

      if (finding) {
        const { holdsForMs, ...found } = finding;
        const isNews = !found.question || found.question.summary !== knownQuestion;
        if (isNews && (lookedAt - held.since >= holdsForMs || (isOver && found.question)))
          return { ...about, ...found };
      }
      // What is about to be believed is worth a moment more than the caller gave.
      const isSettling = finding && !finding.question && finding.holdsForMs <= SETTLE_MS && !abandoned.aborted;
      if (isOver && !isSettling) return { ...about, outcome: "timeout", question: finding?.question };
      const pause = Math.max(LOOK_EVERY_MS, (Date.now() - lookedAt) * PAUSE_PER_READING);
      await delay(Math.min(pause, Math.max(LOOK_EVERY_MS, timeLeft)));
    }
  }

  /** While the session works, its transcript is read again only once it has grown. */
  private turnReaderFor(message: AwaitedMessage) {
    const { tracker, reader } = this.dependencies;
    let last: { version: string; turn?: RecordedTurn } | undefined;
    return async (session: Session, typedAt: number) => {
      const { digest, nextTypedAt } = message;
      const address = addressOf(session);
      const version = `${tracker.catalog.withKey(sessionKey(session))?.modifiedAt} ${nextTypedAt}`;
      if (version !== last?.version || session.state !== "working")
        last = {
          version,
          turn: address && (await reader.run("readTurnOf", address, { digest, typedAt, nextTypedAt })),
        };
      return last.turn;
    };
  }

  private evidenceOf(session: Session, turn: RecordedTurn | undefined, typedAt = Number.POSITIVE_INFINITY) {
    const { live, catalog } = this.dependencies.tracker;
    const marked = catalog.withKey(sessionKey(session))?.turn;
    const finishedAt = live.get(sessionKey(session))?.finishedAt ?? (marked?.finished ? marked.at : undefined);
    const isCutShort = marked?.state === "ready" && !marked.finished && marked.at >= typedAt;
    return { session, turn, finishedAt, isCutShort, isUnfinished: marked?.state === "working" };
  }
}

function unknownOwner({ detail }: Session): Finding {
  const error = `Handbell cannot see whether the session is working: ${detail}.`;
  return { outcome: "unknown", error, holdsForMs: SETTLE_MS };
}
