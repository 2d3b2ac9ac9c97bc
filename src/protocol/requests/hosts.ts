import * as z from "zod";
import { ALL_BUT_TASKS, openTo, personWhoMay } from "../access";
import { name, nothing } from "../fields";

export const hostRequests = {
  /** The hosts whose sessions are listed. Being among them gives no agent leave to reach one. */
  hosts: openTo(ALL_BUT_TASKS).returning<string[]>().takes(nothing),
  listHost: openTo(personWhoMay("add or remove a machine"))
    .returning<string[]>()
    .takes(z.object({ host: name, isListed: z.boolean() })),
  /** A host takes whoever comes over SSH for a person, so a command asks here first. An agent may only read there. */
  permitReaching: openTo(ALL_BUT_TASKS)
    .returning<{ onlyReads: boolean }>()
    .takes(z.object({ host: name })),
  /** A window on another machine has had the rings of these sessions, by their keys. */
  ringsHeard: openTo(personWhoMay("mark a session as seen"))
    .returning()
    .takes(z.object({ keys: z.array(name) })),
};
