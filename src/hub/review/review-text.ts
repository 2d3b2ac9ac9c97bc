// What a reviewer is asked, what its answer means, and what an author is told.
import { relative, sep } from "node:path";
import { isInside } from "../../platform/files";
import { fenced } from "../../platform/text";
import { type Comment, MAX_COMMENT_CHARACTERS, placeOf } from "../../protocol/review/comment";
import type { Finding, Review } from "../../protocol/review/review";

const MAX_DIFF_CHARACTERS = 300_000;
const MAX_JOB_CHARACTERS = 20_000;
const MAX_FINDINGS = 100;

/** Models dress a line up with bullets, numbers, headings, bold type and backticks. */
const DRESS = /^[\s>#*_`-]*(?:\d+[.)]\s)?[\s*_`]*/;
const FINDING = /^finding[\s*_`:]+(.{1,1000}?):L?(\d{1,9})(?:[-–]L?(\d{1,9}))?(?::\d+)?[*_`]*\s*[:–—-]?[*_]*\s*(.*)$/i;
const FINDING_ON_A_FILE = /^finding[\s*_`:]+([^\s:*`]{0,1000}[./][^\s:*`]{1,200})()()[*_`]*:[*_]*\s*(.*)$/i;
const VERDICT = /^verdict[\s*_`:]+(?:(approved?)|request(?:ed)?[ _-]changes|changes[ _-]requested)[\s*_`.]*$/i;

export function promptForReview({ job, diff, top }: { job: string; diff: string; top: string }): string {
  const shown = diff.slice(
    0,
    diff.length > MAX_DIFF_CHARACTERS ? diff.lastIndexOf("\n", MAX_DIFF_CHARACTERS) : undefined,
  );
  const unshown = [...diff.slice(shown.length).matchAll(/^diff --git a\/.* b\/(.*)$/gm)].map(([, path]) => path);
  return [
    `Review this change, which another agent has made. The files in ${top} have it already, and you can read them.`,
    `Its job was:\n${fenced(job.slice(0, MAX_JOB_CHARACTERS).toWellFormed())}`,
    `The change:\n${fenced(shown)}`,
    shown !== diff &&
      `The diff is cut off there. Read the rest of that file, and these:\n${unshown.slice(0, 1000).join("\n")}`,
    "Begin each finding on a new line, in this form, with the path as the diff has it and the line's number in the changed file:\nFINDING path:line: what is wrong, and how to mend it",
    'End with a line that says only "VERDICT: approve" or "VERDICT: request-changes".',
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** A finding runs on to the next one, to a heading or to the verdict. No approval outweighs a request for changes, since it may be a quotation. */
export function readReview(answer: string): Required<Pick<Review, "verdict" | "findings">> {
  const findings: Finding[] = [];
  let verdict: Review["verdict"] = "unclear";
  let isInFence = false;
  let open: Finding | undefined;
  for (const line of answer.split(/\r?\n/)) {
    const bare = line.replace(DRESS, "");
    const [, path, first, last, text = ""] = FINDING.exec(bare) ?? FINDING_ON_A_FILE.exec(bare) ?? [];
    const [isVerdict, approves] = VERDICT.exec(bare) ?? [];
    if (/^\s*(```|~~~)/.test(line)) isInFence = !isInFence;
    const isQuoted = isInFence || /^\s*>/.test(line);
    if (isVerdict && !approves) verdict = "changes-requested";
    if (approves && !isQuoted && verdict === "unclear") verdict = "approved";
    if (!isInFence && (isVerdict || /^#+ /.test(line))) open = undefined;
    if (path) {
      const start = Math.max(1, Number(first));
      open = { path, line: start, endLine: Math.max(start, Number(last || 0)), text };
      findings.push(open);
    } else if (open) open.text += `\n${line}`;
  }
  const tidied = findings.map((one) => ({
    ...one,
    text: one.text.trim().slice(0, MAX_COMMENT_CHARACTERS).toWellFormed(),
  }));
  return { verdict, findings: tidied.filter(({ text }) => text).slice(0, MAX_FINDINGS) };
}

export function promptForComments(comments: Comment[], top: string): string {
  const entries = comments.map((comment, index) => {
    const { path, quote, text, reviewer } = comment;
    const shown = isInside(top, path) ? relative(top, path).replaceAll(sep, "/") : path;
    const heading = `${index + 1}. ${placeOf(comment, shown)}${reviewer ? `, found by ${reviewer} in a review` : ""}`;
    return [heading, quote && fenced(quote), text].filter(Boolean).join("\n");
  });
  const request = "I have reviewed your changes. Deal with each of these comments, and say so where you disagree.";
  return [`${request} Paths are from the project's top, and lines may have moved since.`, ...entries].join("\n\n");
}
