/** Programs stop listening for an answer after about a second, and take what comes later for typing. */
const ANSWER_WITHIN_MS = 500;

/** The answers that a terminal gives only when asked, each without its opening escape. */
const ANSWERS = {
  attributes: String.raw`\[\?[\d;]*c`,
  secondaryAttributes: String.raw`\[>[\d;]*c`,
  cursor: String.raw`\[\??\d+;\d+R`,
  status: String.raw`\[0n`,
  mode: String.raw`\[\??\d+;\d\$y`,
  setting: String.raw`P[01]\$r[^\x1b]*\x1b\\`,
  keyboard: String.raw`\[\?\d+u`,
  version: String.raw`P>\|[^\x1b]*\x1b\\`,
  colour: String.raw`\](?:4;\d+|1[012]);rgb:[\da-f/]+(?:\x07|\x1b\\)`,
};
const ANY_ANSWER = new RegExp(`\x1b(?:${Object.values(ANSWERS).join("|")})`, "g");

export type QueryKind = keyof typeof ANSWERS;

/**
 * Sees to it that each of a program's questions to its terminal is answered in time, and at most once. Viewers know
 * most, such as their colours, but there may be several, and one may lag far behind.
 */
export class TerminalQueries {
  private readonly open = new Set<{ kind: QueryKind; timer: NodeJS.Timeout }>();

  constructor(private readonly write: (data: string) => void) {}

  /** The viewers were asked. If none answers in time, `ownAnswer` goes instead, where there is one. */
  expect(kind: QueryKind, ownAnswer = ""): void {
    const giveUp = () => this.open.delete(query) && ownAnswer && this.write(ownAnswer);
    const query = { kind, timer: setTimeout(giveUp, ANSWER_WITHIN_MS) };
    this.open.add(query);
  }

  /** What a viewer sent, less the answers that nobody waits for. */
  withoutStaleAnswers(data: string): string {
    return data.replace(ANY_ANSWER, (answer) => {
      const kind = kindOfAnswer(answer);
      const query = this.open.values().find((candidate) => candidate.kind === kind);
      if (!query) return "";
      clearTimeout(query.timer);
      this.open.delete(query);
      return answer;
    });
  }
}

export function holdsAnswer(data: string): boolean {
  return data.search(ANY_ANSWER) !== -1;
}

export function kindOfAnswer(answer: string): QueryKind | undefined {
  return (Object.keys(ANSWERS) as QueryKind[]).find((kind) => new RegExp(`^\x1b${ANSWERS[kind]}$`).test(answer));
}
