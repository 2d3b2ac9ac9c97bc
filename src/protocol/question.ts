/** Anything that waits for a person. */
export interface Question {
  /** For a `prompt`, the id of its session. */
  id: string;
  /**
   * A `prompt` is what an agent asks in its own terminal, and a `permission` is one of those that can be answered from
   * outside. A `call` is a task's tool call that its subagent leaves to a person.
   */
  kind: "prompt" | "permission" | "review" | "grant" | "call";
  /** The session or task, for a person to read. */
  asker: string;
  /** A few words, to stand beside the asker's name. */
  summary: string;
  /** For a grant: the start of what the agent wants done. */
  job?: string;
  /** None if it can be answered only where the agent runs. */
  options: string[];
  askedAt: string;
  cwd: string;
  /** With neither of these, it comes from a program that has no row. */
  session?: { agent: string; id: string };
  task?: string;
  ending?: QuestionEnding;
  /** The SSH host on which it is asked. */
  host?: string;
}

export interface QuestionEnding {
  /** `lost`: the hub ended while it was open. */
  how: "answered" | "timed-out" | "withdrawn" | "lost";
  option?: string;
  /** The agent had gone on without it. */
  isLate?: boolean;
  /** How it ended and what came of that, as whole sentences. */
  message: string;
  at: string;
}

/** On the row of whoever asks. */
export type QuestionMention = Pick<Question, "id" | "kind" | "summary">;

/** A grant's answer is still of use after the agent has gone on, since it holds from the next call. */
export function takesAnswer({ kind, ending }: Question): boolean {
  return !ending || (kind === "grant" && (ending.how === "timed-out" || ending.how === "withdrawn"));
}

export function sentenceOf({ asker, kind, summary, host }: Question): string {
  const verbs = {
    prompt: "asks:",
    permission: "asks to use",
    review: "waits for your",
    grant: "wants to",
    call: "asks to use",
  };
  return `${asker}${host ? ` on ${host}` : ""} ${verbs[kind]} ${summary}`;
}

/** One grant that was given, or denied for a session. */
export interface GivenGrant {
  id: string;
  grant: string;
  isAllowed: boolean;
  scope: "session" | "folder" | "setting";
  /** The session's name, or the folder. */
  holder: string;
}
