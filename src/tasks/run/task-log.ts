import { appendFileSync, truncateSync } from "node:fs";
import { statOf } from "../../platform/files";

const REDACTED = "[redacted]";
const MAX_TEXT_CHARACTERS = 100_000;
const SECRET_WORD =
  "(?:secret|passw(?:or)?d|api[-_]?key|access[-_]?key|private[-_]?key|token|credentials?|authorization|cookie)";
/** A name that ends in such a word, as `NAME=value`, `name: value` or `"name": "value"`. */
const SECRET_FIELD = new RegExp(
  `(${SECRET_WORD}\\\\?["']?[ \\t]{0,8}[=:][ \\t]{0,8})(?:"[^"\\n]*"|'[^'\\n]*'|(?:(?:Bearer|Basic) )?[^\\s,;&]+)`,
  "gi",
);
const TOKEN_SHAPES = [
  /-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,30}PRIVATE KEY-----|$)/g,
  /\b(?:sk|pk|rk)[-_][\w-]{20,}/g,
  /\b(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|xox[abeprs]-|AIza|ya29\.)[\w-]{16,}/g,
  /\b(?:AKIA|ASIA)[0-9A-Z]{16}\b/g,
  /(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/g,
  /(?<=\bBearer )[\w.~+/=-]{16,}/g,
  /(?<=:\/\/[^\s/:@]{1,100}:)[^\s/@]{1,200}(?=@)/g,
];

export function redact(text: string): string {
  const withoutTokens = TOKEN_SHAPES.reduce((rest, shape) => rest.replace(shape, REDACTED), text);
  return withoutTokens.replace(SECRET_FIELD, `$1${REDACTED}`);
}

/** What a task did, as a JSON object on each line. */
export class TaskLog {
  constructor(
    private readonly path: string,
    private readonly onError: (error: unknown) => void,
  ) {}

  get size(): number {
    return statOf(this.path)?.size ?? 0;
  }

  add(entry: { type: string } & Record<string, unknown>): void {
    const clean = (text: string) =>
      redact(text.length > MAX_TEXT_CHARACTERS ? `${text.slice(0, MAX_TEXT_CHARACTERS)}… [cut]` : text);
    const line = JSON.stringify({ at: new Date(), ...entry }, (_, value) =>
      typeof value === "string" ? clean(value) : value,
    );
    try {
      appendFileSync(this.path, `${line}\n`, { mode: 0o600 });
    } catch (error) {
      this.onError(error);
    }
  }

  rewindTo(size: number): void {
    if (this.size > size) truncateSync(this.path, size);
  }
}
