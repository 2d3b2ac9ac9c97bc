import { relative } from "node:path";
import { BRIEF_OPENING } from "../../agents/job-title";
import { isInside } from "../../platform/files";
import { withoutControls } from "../../platform/text";
import type { TranscriptAddress } from "../sources";
import { factList, type Heading, withFencesClosed } from "./export";
import { OpenConversation } from "./open-conversation";

const MESSAGE_CHARACTERS = 3000;
const LATEST_TURNS = 5;
const LISTED_FILES = 50;
const WHAT_TO_DO =
  "Look at the files as they are now, since any that it changed through a shell are not listed here. Then go on from where it stopped.";

interface Turn {
  prompt: string;
  /** The last one, which is where an agent sums up. */
  answer?: string;
}

/** A first prompt for another agent: what was asked, what was changed, and where things stand. No model is called. */
export function writeBrief(address: TranscriptAddress, heading: Heading): Promise<string> {
  return OpenConversation.with(address, async (conversation) => {
    const turns: Turn[] = [];
    const files = new Set<string>();
    let leftOut = 0;
    for await (const entry of conversation.entries()) {
      if (entry.kind === "prompt") turns.push({ prompt: clipped(entry.text) });
      if (entry.kind === "answer") Object.assign(turns.at(-1) ?? {}, { answer: clipped(entry.text) });
      if (entry.kind === "call" && entry.status === "done")
        for (const { path, movedTo = path } of entry.edits ?? []) files.add(movedTo);
      if (turns.length > LATEST_TURNS + 1) leftOut += turns.splice(1, 1).length;
    }

    const told = turns.map(
      ({ prompt, answer }) =>
        `### I said\n\n${prompt}\n\n### ${heading.agentLabel} answered\n\n${answer ?? "(No answer was recorded.)"}`,
    );
    if (leftOut > 0) told.splice(1, 0, `(Turns left out here: ${leftOut}.)`);
    const listed = [...files]
      .slice(0, LISTED_FILES)
      .map((path) => `- ${isInside(address.cwd, path) ? relative(address.cwd, path) : path}`);
    if (files.size > LISTED_FILES) listed.push(`- and ${files.size - LISTED_FILES} more`);
    const sections = [
      `${BRIEF_OPENING} ${heading.agentLabel}: ${heading.title}`,
      factList({ ...heading, facts: { ...heading.facts, "Full transcript": address.reference } }),
      ...(listed.length > 0 ? ["## Files that it edited", listed.join("\n")] : []),
      ...["## The conversation so far", ...told],
      ...["## What to do now", WHAT_TO_DO],
    ];
    return `${withoutControls(sections.join("\n\n"))}\n`;
  });
}

function clipped(text: string): string {
  const half = MESSAGE_CHARACTERS / 2;
  return withFencesClosed(
    text.length > MESSAGE_CHARACTERS ? `${text.slice(0, half)}\n[…]\n${text.slice(-half)}` : text,
  );
}
