import { randomUUID } from "node:crypto";
import { setAwakeTimeout } from "../platform/awake-time";
import type { Question } from "../protocol/task";
import type { Caller } from "./caller";
import type { Windows } from "./windows";

/** Less than agents wait for a tool. */
const ANSWER_TIMEOUT_MS = 4 * 60_000;

/** Puts a question to the person at the window that was last used. */
export class Questions {
  private readonly open = new Map<string, { window: Caller["peer"]; settle(option?: string): void }>();

  constructor(private readonly windows: Windows) {}

  /** Nothing if there is no window, no answer in time, or `asker` has gone. */
  async ask(question: Omit<Question, "id">, asker?: Caller["peer"]): Promise<string | undefined> {
    const window = this.windows.lastUsed;
    if (!window) return undefined;
    const id = randomUUID();
    const { promise, resolve: settle } = Promise.withResolvers<string | undefined>();
    const giveUp = () => settle(undefined);
    const cancelTimeout = setAwakeTimeout(giveUp, ANSWER_TIMEOUT_MS);
    const listeners = [window.onClose(giveUp), asker?.onClose(giveUp)];
    this.open.set(id, { window, settle });
    void window.notify("ask", { ...question, id });
    const option = await promise;
    cancelTimeout();
    for (const stopListening of listeners) stopListening?.();
    this.open.delete(id);
    return question.options.find((offered) => offered === option);
  }

  answer(window: Caller["peer"], id: string, option: string | undefined): void {
    const question = this.open.get(id);
    if (question?.window === window) question.settle(option);
  }
}
