import type { ErrorKind } from "../platform/errors";
import type { Task } from "./task";

/** One line to `handbell relay`, from another machine's hub, which may be of any version. `watch` goes on until the task has ended. */
export interface RelayRequest {
  method: "runTask" | "resumeTask" | "cancelTask" | "watch";
  params: object;
}

export interface RelayReply {
  relay: 1;
  task?: Task;
  error?: { kind: ErrorKind; message: string };
}
