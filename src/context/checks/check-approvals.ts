import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { peekJson, writeJson } from "../../platform/files";
import { repositoryAt } from "../../platform/repository";
import type { StateFolder } from "../../platform/state-folder";
import { type ListedCheck, PROBLEM_LEVELS, type ProjectCheck } from "../../protocol/turns/check";

const storedApproval = z.looseObject({
  format: z.literal(1),
  checks: z.array(
    z.object({
      name: z.string(),
      run: z.string().optional(),
      problems: z.enum(PROBLEM_LEVELS).optional(),
      folder: z.string(),
      match: z.array(z.string()),
      when: z.enum(["end", "write", "setup"]),
      seconds: z.number(),
    }),
  ),
});

export const keyOfCheck = ({ folder, name }: ProjectCheck) => `${folder}\0${name}`;

/** The checks of each project as a person last approved them. A repository's worktrees are one project. */
export class CheckApprovals {
  constructor(private readonly state: StateFolder) {}

  of(root: string): ProjectCheck[] {
    return storedApproval.safeParse(peekJson(this.fileOf(root))).data?.checks ?? [];
  }

  approve(root: string, checks: ProjectCheck[]): void {
    writeJson(this.fileOf(root), { format: 1, project: root, checks });
  }

  private fileOf(root: string): string {
    const name = createHash("sha256")
      .update(repositoryAt(root) ?? root)
      .digest("hex");
    return this.state.file("approved-checks", `${name.slice(0, 32)}.json`);
  }
}

/** How each check that is written down now, or was approved, stands. */
export function compared(written: ProjectCheck[], approved: ProjectCheck[]): ListedCheck[] {
  const left = new Map(approved.map((check) => [keyOfCheck(check), check]));
  const asStored = (check: ProjectCheck) => JSON.parse(JSON.stringify(check));
  const present = written.map((check): ListedCheck => {
    const inForce = left.get(keyOfCheck(check));
    left.delete(keyOfCheck(check));
    if (inForce)
      return { ...check, inForce, standing: isDeepStrictEqual(asStored(check), inForce) ? "approved" : "changed" };
    return check.run
      ? { ...check, standing: "not approved" }
      : { ...check, inForce: check, standing: "needs no approval" };
  });
  return [
    ...present,
    ...left.values().map((check): ListedCheck => ({ ...check, inForce: check, standing: "removed" })),
  ];
}
