import type { Agent, CallProgress } from "../../agents/agent";
import { Emitter } from "../../platform/events";
import type { Fields } from "../../platform/json";
import { coalesced } from "../../platform/scheduling";
import { oneLine } from "../../platform/text";
import type { Question } from "../../protocol/question";
import type { Permission } from "../../protocol/requests/permissions";
import type { Session } from "../../protocol/session";
import { keyOf } from "../listing";
import type { Tracker } from "../tracker";
import type { Asker, QuestionQueue } from "./queue";

/** If the agent's own prompt is not up by then, the hook may be what holds it back. */
const PROMPT_TIMEOUT_MS = 1500;
/** The hooks of calls that are made together all begin within this time. */
const TOGETHER_MS = 2000;
const MAX_SUMMARY_CHARACTERS = 160;
const [ALLOW, DENY] = ["Allow", "Deny"];

interface Pending extends Permission {
  id: string;
  key: string;
  /** When its hook began. */
  at: number;
  place: number;
  progress(): Promise<CallProgress | undefined>;
  withdraw(): void;
}

/** Permission prompts that can be answered from outside, each for as long as the agent itself waits for that answer. */
export class Permissions {
  readonly changes = new Emitter();
  private readonly pending = new Set<Pending>();

  constructor(
    private readonly tracker: Tracker,
    private readonly questions: QuestionQueue,
  ) {
    tracker.changes.on(() => this.pending.size > 0 && this.withdrawAnswered());
  }

  /** Whether the hook may wait for a person. */
  offer(agent: Agent, payload: Fields, at: number): boolean {
    const key = keyIn(agent, payload);
    // Where the transcript does not tell of a call, a later prompt is the only sign that it is over.
    for (const earlier of this.of(key)) if (earlier.place < 0 && at - earlier.at > TOGETHER_MS) earlier.withdraw();
    return Boolean(agent.permission?.isAnswerable(payload)) && this.hasKeyboard(key);
  }

  /** Whether it is allowed; nothing unless a person answered here first. `gone` says that the hook has ended. */
  async wait(
    { agent, payload, at }: { agent: Agent; payload: Fields; at: number },
    askerOf: (key: string) => Asker,
    gone: AbortSignal,
  ): Promise<boolean | undefined> {
    const dialect = agent.permission;
    const key = keyIn(agent, payload);
    if (!dialect?.isAnswerable(payload)) return undefined;
    await this.tracker.refresh();
    if (!(await this.tracker.changes.until(() => this.isPrompting(key), PROMPT_TIMEOUT_MS))) return undefined;

    const asked = dialect.read(payload);
    const summary = oneLine(asked.summary, MAX_SUMMARY_CHARACTERS);
    const isWhole = asked.isWhole && summary === asked.summary && !/\p{C}/u.test(summary);
    const withdrawal = new AbortController();
    const withdraw = () => withdrawal.abort("It was answered in the agent's terminal, or the turn ended.");
    if (gone.aborted) withdraw();
    gone.addEventListener("abort", withdraw);
    const { id, answer } = this.questions.ask({
      kind: "permission",
      asker: askerOf(key),
      summary,
      detail: () => asked.body,
      options: [ALLOW, DENY],
      otherwise: "The agent goes on asking in its terminal.",
      withdrawn: withdrawal.signal,
    });
    const progress = () => dialect.progressOf(payload, at).catch(() => undefined);
    const pending = { ...asked, summary, isWhole, id, key, at, place: -1, progress, withdraw };
    this.pending.add(pending);
    void this.withdrawAnswered();
    const { option } = (await answer) ?? {};
    this.pending.delete(pending);
    return option === undefined ? undefined : option === ALLOW;
  }

  /** The one that the agent's terminal shows. */
  requestOf(key: string): Session["request"] {
    const [first] = this.of(key);
    return first && { id: first.id, summary: first.summary, isWhole: first.isWhole };
  }

  /** The hooks of a session's calls arrive in any order. Its questions swap places to be in that of its terminal. */
  inOrderOfCalls(questions: Question[]): Question[] {
    const pending = new Map(this.pending.values().map((one) => [one.id, one]));
    const placeOf = ({ id }: Question) => pending.get(id)?.place ?? 0;
    const groupOf = ({ id }: Question) => pending.get(id)?.key ?? id;
    const groups = Map.groupBy(
      questions.toSorted((a, b) => placeOf(a) - placeOf(b)),
      groupOf,
    );
    return questions.map((question) => groups.get(groupOf(question))?.shift() ?? question);
  }

  get(id: string): Permission | undefined {
    const pending = this.pending.values().find((one) => one.id === id);
    return pending && { summary: pending.summary, isWhole: pending.isWhole, kind: pending.kind, body: pending.body };
  }

  /** So that an answer is not taken for the first when the terminal has had one. */
  async catchUp(): Promise<void> {
    await this.tracker.refresh();
    await this.withdrawAnswered();
  }

  /** Says whether this answer came first. */
  async answer(id: string, allow: boolean): Promise<boolean> {
    await this.catchUp();
    const isOpen = this.questions.open.some((question) => question.id === id && question.kind === "permission");
    if (isOpen) this.questions.answer(id, allow ? ALLOW : DENY);
    return isOpen;
  }

  /** In the order of the calls. */
  private of(key: string): Pending[] {
    return [...this.pending].filter((one) => one.key === key).sort((a, b) => a.place - b.place);
  }

  /** When the terminal allows first, the agent leaves the hook waiting. */
  private readonly withdrawAnswered = coalesced(async () => {
    for (const pending of this.pending) {
      const { place = -1, isOver = false } = this.isPrompting(pending.key)
        ? ((await pending.progress()) ?? {})
        : { isOver: true };
      if (isOver) pending.withdraw();
      if (place === pending.place) continue;
      pending.place = place;
      this.changes.fire();
    }
  });

  private hasKeyboard(key: string): boolean {
    const kind = this.tracker.live.get(key)?.owner.kind;
    return kind === "handbell" || kind === "terminal";
  }

  /** By the agent's own record, which knows what is on its screen. A hook does not. */
  private isPrompting(key: string): boolean {
    return this.hasKeyboard(key) && this.tracker.live.get(key)?.record?.state === "needs-input";
  }
}

function keyIn(agent: Agent, payload: Fields): string {
  return keyOf({ agent, id: agent.hooks.read(payload)?.sessionId ?? "" });
}
