import type { Environment } from "../../platform/environment";
import type { Task } from "../../protocol/task";
import type { LiveSession } from "../../sessions/live-session";
import type { TaskRecord } from "../records";
import type { Grantee } from "./grants";

/** Whoever asks for a task, as the hub finds them to be. */
export interface Delegator extends Partial<Grantee> {
  /** An `agent` is a session, or a program that Handbell knows to be an agent without knowing its session. */
  kind: "person" | "agent" | "task";
  /** What its tasks get. */
  env: Environment;
  agent?: string;
  model?: string;
  live?: LiveSession;
  parent?: TaskRecord;
  /** Where it works. */
  cwd?: string;
  /** Its tasks' results are to be delivered to it. */
  wantsReport?: boolean;
  /** Whoever delegated the task that a person now repeats or lets go on. They get the result, and lend it no limits. */
  onBehalfOf?: Pick<Task, "origin" | "parentId">;
}
