// A limit that was typed where it is not read would leave a subagent with all of a worker's tools.
import type { MarkdownParts } from "../../platform/front-matter";
import { isNearly } from "../../platform/text";

export const LIMITING_FIELDS = ["tools", "disallowedTools", "disable"];

/** As in YAML, JSON or TOML. */
const FIELD = /^(?:\s|\p{Cf}|[-–—+>{]|<!--)*["']?(\w[\w-]*)["']?\s*[:：=]/u;
/** What may stand between fields: nothing, a fence, a comment, or a part of a value. */
const FILLER = /^(\s|$|[-–—+`~]{3}|#|<!--|- )/;

/** Whether a field of this name, in whatever agent's spelling, may be meant to take tools away. */
export function isAboutTools(name: string): boolean {
  return /tools?$|^tool.?(set|list|name)|^permission|^read.?only$/i.test(name) || isNearly(name, "tools");
}

/** The first line that looks like a field and was not read as one. `read` names those that were. */
export function unreadFieldsIn(
  text: string,
  { header, headerLine, bodyLine }: MarkdownParts,
  read: string[],
  known: string[],
): { line: number; message: string }[] {
  const named = (lines: string[], first: number) =>
    lines.map((line, row) => ({ text: line, line: first + row, name: FIELD.exec(line)?.[1] ?? "" }));
  const body = named(text.split("\n").slice(bodyLine - 1), bodyLine);

  if (bodyLine === 1) {
    const stray = body.find(({ name }) => known.includes(name) || isAboutTools(name));
    const remedy = "The file must begin with a line of ---, with nothing above it, then the fields, then another ---.";
    return stray ? [{ line: stray.line, message: `${stray.name} is not in the front matter. ${remedy}` }] : [];
  }

  const swallowed = named(header, headerLine).find(
    ({ name }) => LIMITING_FIELDS.includes(name) && !read.includes(name),
  );
  if (swallowed) {
    const message = `${swallowed.name} is not read as a field here. Begin its line with it, directly below the other fields.`;
    return [{ line: swallowed.line, message }];
  }
  // Further down, the instructions may well quote a definition.
  const prose = body.findIndex(({ text: line, name }) => !name && !FILLER.test(line));
  const late = body
    .slice(0, prose === -1 ? undefined : prose)
    .find(
      ({ name }) =>
        /^[a-z]/.test(name) && (LIMITING_FIELDS.includes(name) || isAboutTools(name)) && !read.includes(name),
    );
  return late
    ? [{ line: late.line, message: `${late.name} is below the front matter. Move it above the second ---.` }]
    : [];
}
