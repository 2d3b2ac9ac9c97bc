import { count } from "../../platform/text";
import type { Subject } from "./comment";

export interface Finding {
  /** As the reviewer wrote it: usually from the project's top. */
  path: string;
  line: number;
  endLine: number;
  text: string;
}

/** A task's part as the reviewer of another's work. */
export interface Review {
  of: Subject;
  /** The folder that the diff's paths are from. */
  top: string;
  /** Both are set when the task has completed. `unclear`: the reviewer gave no verdict. */
  verdict?: "approved" | "changes-requested" | "unclear";
  findings?: Finding[];
}

export function describeVerdict({ verdict, findings = [] }: Review): string {
  const words = { approved: "approves", "changes-requested": "asks for changes", unclear: "gave no verdict" };
  return `${words[verdict ?? "unclear"]}, with ${findings.length > 0 ? count(findings.length, "finding") : "no findings"}`;
}
