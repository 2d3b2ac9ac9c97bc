import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { HandbellError } from "../../platform/errors";
import { entriesOf, readText, statOf, writeIfChanged } from "../../platform/files";
import type { StateFolder } from "../../platform/state-folder";
import { hasEnded, type Task } from "../../protocol/task";
import { keyOf, type SessionName } from "../../sessions/listing";
import type { LiveSession } from "../../sessions/live-session";
import type { Tracker } from "../../sessions/tracker";
import { cut, enveloped, envelopedFromUser, MAX_DELIVERED_CHARACTERS, usersTextIn } from "../result-text";
import type { Tasks } from "../tasks";
import type { Authority } from "./authority";
import { NOT_REPLYABLE } from "./delegation-mode";
import type { Delegator } from "./delegator";
import type { Outbox } from "./outbox";

const MAX_WAITING_MESSAGES = 50;

const messageIdOf = ({ id }: Task) => `result-of-${id}`;

/** What goes into the outbox: the results of tasks, and messages between sessions. */
export class FollowUps {
  constructor(
    private readonly state: StateFolder,
    private readonly tasks: Tasks,
    private readonly outbox: Outbox,
    private readonly tracker: Tracker,
    private readonly authority: Authority,
  ) {}

  start(): void {
    this.tasks.endings.on((task) => this.report(task));
    this.outbox.deliveries.on(({ taskId = "" }) => this.tasks.setDelivery(taskId, "delivered"));
    for (const { task } of this.tasks.records.all.values()) if (hasEnded(task.state)) this.report(task);
  }

  /** A task is woken by continuing its session, which works on every agent. */
  isReplyable({ parent, live }: Delegator): boolean {
    return parent !== undefined || this.outbox.routes.canWake(live);
  }

  /** Whoever delegated the task has learnt of its end by asking, and is not told again. */
  collected(task: Task, by: Delegator): void {
    const isOwn = by.parent
      ? task.parentId === by.parent.task.id
      : by.kind !== "person" && !task.parentId && this.authority.isAncestor(by, task);
    if (isOwn && task.delivery && hasEnded(task.state) && this.outbox.withdraw(messageIdOf(task)))
      this.tasks.setDelivery(task.id, "delivered");
  }

  async send(by: Delegator, to: SessionName, message: string, wantsReply = false): Promise<void> {
    if (wantsReply && !by.parent && !this.isReplyable(by)) throw new HandbellError("refused", NOT_REPLYABLE);
    const live = this.tracker.live.get(keyOf(to));
    if (by.live && keyOf(by.live) === keyOf(to)) throw new HandbellError("usage", "That is this session itself.");
    await this.authority.permitDriving(by, "message");
    if (
      !to.agent.inbox ||
      (live && !this.outbox.routes.canWake(live)) ||
      this.tracker.catalog.get(to.agent, to.id)?.parentId
    )
      throw new HandbellError(
        "refused",
        `Handbell has no way to wake that ${to.agent.label} session, so it cannot be sent a message.`,
      );
    const request =
      wantsReply &&
      `It asks for an answer: give one with Handbell's tool session_send, to session_id "${by.session?.id}".`;
    this.postMessage(to, message, (id, body) =>
      enveloped(id, `another agent, ${by.name}`, [body, request].filter(Boolean).join("\n\n")),
    );
  }

  sendFromUser(live: LiveSession, message: string): boolean {
    if (!this.outbox.routes.canWake(live)) return false;
    this.outbox.notePersonSpoke(keyOf(live));
    this.postMessage(live, message, envelopedFromUser);
    return true;
  }

  withdrawFromUser(from: SessionName): string[] {
    return (this.outbox.store.bySession.get(keyOf(from)) ?? []).flatMap(({ id, text }) => {
      const written = usersTextIn(text);
      if (written === undefined || !this.outbox.withdraw(id)) return [];
      return readText(this.state.file("messages", `${id}.txt`)) ?? written;
    });
  }

  /** Messages are kept as long as tasks, whose answers they may point to. */
  prune(keepDays: number): void {
    const isOld = (time: number) => keepDays > 0 && Date.now() - time > keepDays * 86_400_000;
    for (const { id, postedAt } of [...this.outbox.store.bySession.values()].flat())
      if (isOld(postedAt)) this.outbox.store.remove(id);
    for (const { name } of entriesOf(this.state.file("messages"))) {
      const path = this.state.file("messages", name);
      if (isOld(statOf(path)?.mtimeMs ?? 0)) rmSync(path, { force: true });
    }
    this.outbox.changes.fire();
  }

  private postMessage(to: SessionName, message: string, wrap: (id: string, body: string) => string): void {
    if ((this.outbox.store.bySession.get(keyOf(to))?.length ?? 0) >= MAX_WAITING_MESSAGES)
      throw new HandbellError(
        "refused",
        `${MAX_WAITING_MESSAGES} messages are waiting for that session already. Let it read those first.`,
      );
    const id = `message-${randomBytes(6).toString("hex")}`;
    const whole = this.state.file("messages", `${id}.txt`);
    if (message.length > MAX_DELIVERED_CHARACTERS) writeIfChanged(whole, message);
    const body = cut(message, MAX_DELIVERED_CHARACTERS, `The whole message is in ${whole}`);
    this.outbox.post({ id, to: { agent: to.agent.id, id: to.id }, text: wrap(id, body) });
  }

  private report(task: Task): void {
    if (task.delivery !== "pending" || task.parentId || !task.origin) return;
    const id = messageIdOf(task);
    this.outbox.post({
      id,
      to: task.origin,
      taskId: task.id,
      text: enveloped(id, "a task that you delegated", this.tasks.reportOn(task)),
    });
    this.tasks.setDelivery(task.id, "queued");
  }
}
