/** A receipt follows its answer at once, but a busy hub may be slow to read it. */
const PATIENCE_MS = 10_000;

/** The answers of which hooks have yet to say that they arrived. */
export class Receipts {
  private readonly expected = new Map<string, { settle(isReceived: boolean): void; timer: NodeJS.Timeout }>();

  expect(key: string, settle: (isReceived: boolean) => void): void {
    this.note(key, false);
    this.expected.set(key, { settle, timer: setTimeout(() => this.note(key, false), PATIENCE_MS).unref() });
  }

  /** Only the first word on an answer counts. */
  note(key: string, isReceived: boolean): void {
    const answer = this.expected.get(key);
    this.expected.delete(key);
    clearTimeout(answer?.timer);
    answer?.settle(isReceived);
  }
}
