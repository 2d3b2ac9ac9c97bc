import * as z from "zod";
import { ALL_BUT_TASKS, openTo, personWhoMay } from "../access";
import { byId } from "../fields";

/** What an agent asks leave to do, in full. */
export interface Permission {
  /** The tool and what it acts on. */
  summary: string;
  /** The summary leaves nothing out, so a person may answer on seeing it alone. */
  isWhole: boolean;
  kind: "text" | "diff";
  /** The exact command, diff or input. */
  body: string;
}

export const permissionRequests = {
  /** Nothing once it has been answered. */
  permission: openTo(ALL_BUT_TASKS).returning<Permission | undefined>().takes(byId),
  /** Whether this answer came first. */
  answerPermission: openTo(personWhoMay("answer a permission prompt"))
    .returning<boolean>()
    .takes(byId.extend({ allow: z.boolean() })),
};
