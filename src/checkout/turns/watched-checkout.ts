import { relative, sep } from "node:path";
import { isInside } from "../../platform/files";
import { coalesced, KeyedQueue } from "../../platform/scheduling";
import { plainCauseOf } from "../../platform/typed-files";
import { Authorship, USER } from "./authorship";
import { joined } from "./change-layers";
import type { CheckoutScanner, Scan } from "./checkout-scanner";
import type { RecordedChange, TurnRecord } from "./turn-log";

const MAX_LISTED = 100;
/** How far a disk's clock may lag behind. */
const CLOCK_TICK_MS = 10;

/** One checkout, and the turns that are open in it. Each change that a scan finds goes to the turn that made it. */
export class WatchedCheckout {
  readonly authorship = new Authorship();
  readonly open = new Set<TurnRecord>();
  /** Those that were open while nothing was known of who did what. */
  readonly interrupted = new Set<TurnRecord>();
  /** Why the last scan failed. */
  failure: string | undefined;
  private readonly queue = new KeyedQueue();

  constructor(
    readonly scanner: CheckoutScanner,
    private readonly noteChanges: (turn: TurnRecord, own: string[]) => void,
  ) {}

  /** As git spells it. Nothing if it lies elsewhere. */
  pathOf(absolute: string): string | undefined {
    const { checkout } = this.scanner;
    return isInside(checkout, absolute) ? relative(checkout, absolute).replaceAll(sep, "/") : undefined;
  }

  /** Resolves once all that was changed before the call has been given out. Never rejects. */
  readonly look = coalesced(() => this.alone(() => this.lookNow()));

  /** No scan runs meanwhile. */
  alone<Result>(job: () => Promise<Result>): Promise<Result> {
    return this.queue.run("", job);
  }

  /** Only within `alone`. */
  async lookNow(): Promise<void> {
    const forgetEnded = this.authorship.beforeScan();
    // A turn that opens during the scan has done nothing yet.
    const turns = [...this.open];
    try {
      this.giveOut(await this.scanner.scan(), turns);
      this.failure = undefined;
      this.interrupted.clear();
      forgetEnded();
    } catch (error) {
      this.failure = plainCauseOf(error).replace(/^git \S+ failed in .*?: /, "git failed: ");
    }
  }

  private giveOut({ changes, leftOut, madeAt, isFirst }: Scan, turns: TurnRecord[]): void {
    const working = turns.map(({ owner }) => owner);
    const authorOf = (path: string) => {
      const author = this.authorship.authorOf(path, working);
      return author === USER || this.interrupted.size === 0 ? author : undefined;
    };
    const judged = working.length > 0 ? changes.map((change) => ({ change, author: authorOf(change.path) })) : [];
    for (const turn of turns) {
      const found = judged.flatMap(({ change, author }): RecordedChange[] => {
        if (author === undefined) return [{ ...change, isAuthorUnknown: true }];
        return author === turn.owner ? [change] : [];
      });
      const stored = new Set([...changes, ...turn.changes].map(({ before }) => before));
      const isMovedIn = ({ path, before, after }: RecordedChange) =>
        !before && !stored.has(after) && (madeAt.get(path) ?? turn.startedAt) < turn.startedAt - CLOCK_TICK_MS;
      const [its, movedIn] = [found.filter((change) => !isMovedIn(change)), found.filter(isMovedIn)];
      const unstored = leftOut.filter((path) => (authorOf(path) ?? turn.owner) === turn.owner);
      if (isFirst) turn.gap = "the store of checkpoints had to be made anew while it ran";
      if (found.length + unstored.length === 0) continue;
      if (movedIn.length > 0)
        turn.movedIn = [...(turn.movedIn ?? []), ...movedIn.map(({ path }) => path)].slice(0, MAX_LISTED);
      const isAlike = (a: RecordedChange, b: RecordedChange) =>
        a.isAuthorUnknown === b.isAuthorUnknown && a.undo === b.undo;
      turn.changes = joined([...turn.changes, ...its], isAlike);
      turn.leftOut = [...new Set([...turn.leftOut, ...unstored])].slice(0, MAX_LISTED);
      turn.lines = undefined;
      this.noteChanges(
        turn,
        its.filter(({ isAuthorUnknown }) => !isAuthorUnknown).map(({ path }) => path),
      );
    }
  }
}
