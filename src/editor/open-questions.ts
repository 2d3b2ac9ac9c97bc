import { Emitter } from "../platform/events";
import type { Question } from "../protocol/question";
import { sessionKey } from "../protocol/session";
import type { HubLink } from "./hub-link";

/** All that waits for the user on the whole machine, and what has lately stopped waiting. */
export class OpenQuestions {
  readonly changes = new Emitter();
  all: Question[] = [];
  ended: Question[] = [];
  readonly refresh: () => Promise<void>;

  constructor(hub: HubLink) {
    this.refresh = hub.follow("questions", async () => {
      const { open = [], ended = [] } = hub.failure ? {} : await hub.request("questions", {});
      if (JSON.stringify([open, ended]) === JSON.stringify([this.all, this.ended])) return;
      [this.all, this.ended] = [open, ended];
      this.changes.fire();
    });
    // What an agent asks in its own terminal is a state of its session.
    hub.onNotice("changed", ({ topics }) => topics.includes("sessions") && this.refresh());
  }

  /** The first question of each session, task or other program that has any. */
  get firstOfEachAsker(): Question[] {
    return [...Map.groupBy(this.all, askerKeyOf).values()].flatMap(([first]) => first ?? []);
  }
}

function askerKeyOf({ session, task, asker }: Question): string {
  return task ?? (session ? sessionKey(session) : asker);
}
