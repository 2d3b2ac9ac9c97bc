import { within } from "../platform/awake-time";
import { Emitter } from "../platform/events";
import type { Question } from "../protocol/question";
import { sessionKey } from "../protocol/session";
import type { HubLink } from "./hub-link";

/** A slow host's questions come when they come. */
const HOSTS_PATIENCE_MS = 300;

/** All that waits for the user on any machine, and what has lately stopped waiting. */
export class OpenQuestions {
  readonly changes = new Emitter();
  all: Question[] = [];
  ended: Question[] = [];
  readonly refresh: () => Promise<void>;

  constructor(hub: HubLink) {
    let here: { open: Question[]; ended: Question[] } | undefined;
    const join = () => {
      const lists = [here, ...remote.values().map(({ value, isCurrent }) => (isCurrent ? value : undefined))];
      const [open, ended] = [lists.flatMap((list) => list?.open ?? []), lists.flatMap((list) => list?.ended ?? [])];
      if (JSON.stringify([open, ended]) === JSON.stringify([this.all, this.ended])) return;
      [this.all, this.ended] = [open, ended];
      this.changes.fire();
    };
    const remote = hub.hosts.follow(["questions", "sessions"], (client) => client.request("questions", {}), join);
    const refreshHere = hub.follow("questions", async () => {
      here = hub.failure ? undefined : await hub.request("questions", {});
      join();
    });
    this.refresh = async () => void (await Promise.all([refreshHere(), within(HOSTS_PATIENCE_MS, remote.reload())]));
    // What an agent asks in its own terminal is a state of its session.
    hub.onNotice("changed", ({ topics }) => topics.includes("sessions") && refreshHere());
  }

  /** The first question of each session, task or other program that has any. */
  get firstOfEachAsker(): Question[] {
    return [...Map.groupBy(this.all, askerKeyOf).values()].flatMap(([first]) => first ?? []);
  }
}

function askerKeyOf({ session, task, asker }: Question): string {
  return task ?? (session ? sessionKey(session) : asker);
}
