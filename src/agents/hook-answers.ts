import type { Fields } from "../platform/json";
import type { Agent } from "./agent";

/** What a feature has to say to a hook, in no agent's dialect. */
export interface HookAnswer {
  /** Stops the call, with this reason for the model. */
  deny?: string;
  /** Text to add to the prompt or the tool's result. */
  context?: string;
  /** Keeps the turn from ending, with this as the model's next input. */
  continueTurn?: string;
  /** What a person has just decided about a permission prompt. */
  isPermitted?: boolean;
  /** Printed as it is, for a hook that fetches messages. */
  messages?: string;
  /** A person is asked, for this long at most. The rest stands only if they do not decide. */
  waitMs?: number;
  /** Told, once that is known, whether the agent has got this answer. */
  settle?(isReceived: boolean): void;
}

export function mergeAnswers(answers: (HookAnswer | undefined)[]): HookAnswer {
  const all = <Key extends keyof HookAnswer>(key: Key) =>
    answers.map((answer) => answer?.[key]).filter((value) => value !== undefined);
  const joined = (key: "deny" | "context" | "continueTurn" | "messages") =>
    all(key).filter(Boolean).join("\n\n") || undefined;
  return {
    deny: joined("deny"),
    context: joined("context"),
    continueTurn: joined("continueTurn"),
    messages: joined("messages"),
    isPermitted: all("isPermitted").length > 0 ? all("isPermitted").every(Boolean) : undefined,
    waitMs: Math.max(0, ...all("waitMs")) || undefined,
    settle: (isReceived) => {
      for (const settle of all("settle")) settle(isReceived);
    },
  };
}

/** What the hook prints. An agent takes one kind of answer at a time, so context goes along with a reason. */
export function inDialect(answer: HookAnswer, { hooks, permission, label }: Agent, payload: Fields): string {
  const { deny, context, continueTurn, isPermitted, messages } = answer;
  const withContext = (reason: string) => [reason, context].filter(Boolean).join("\n\n");
  if (deny) return hooks.hold(withContext(deny));
  if (isPermitted !== undefined && permission) return permission.answer(isPermitted);
  if (continueTurn && !hooks.continueTurn) throw new Error(`A hook cannot make ${label} go on with its turn.`);
  if (continueTurn) return hooks.continueTurn?.(withContext(continueTurn)) ?? "";
  return context ? hooks.add(context, payload) : (messages ?? "");
}
