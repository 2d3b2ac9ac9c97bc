import * as z from "zod";
import type { ErrorKind } from "../platform/errors";
import type { Task } from "./task";

/** One line to `handbell relay`, from another machine's hub, which may be of any version. `watch` goes on until the task has ended. */
export const relayRequest = z.object({
  method: z.enum(["runTask", "resumeTask", "cancelTask", "watch"]),
  params: z.looseObject({ id: z.string().optional() }),
});
export type RelayRequest = z.output<typeof relayRequest>;

export interface RelayReply {
  relay: 1;
  task?: Task;
  error?: { kind: ErrorKind; message: string };
}
