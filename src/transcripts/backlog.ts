import type { TranscriptReference } from "../agents/transcript-source";
import { batched, coalesced } from "../platform/scheduling";
import type { Reader } from "./reading/reader";

const DELAY_MS = 500;
/** How many each thread has in hand, so that neither waits for the disk or for the other. */
const READS = { here: 2, byReader: 4 };

interface Dependencies {
  reader?: Reader;
  changedAt(reference: TranscriptReference): number;
  /** Reads one to its end, on the reader's thread if that is given. */
  complete(reference: TranscriptReference, reader?: Reader): Promise<void>;
}

/** The transcripts that have had only a glance. They are read behind the listing, newest first. */
export class Backlog {
  readonly waiting = new Set<TranscriptReference>();

  constructor(private readonly dependencies: Dependencies) {}

  readonly readSoon = batched(DELAY_MS, () => void this.read());

  readonly read = coalesced(async () => {
    const { reader, changedAt, complete } = this.dependencies;
    const queue = [...this.waiting].sort((a, b) => changedAt(b) - changedAt(a)).values();
    const work = async (by?: Reader) => {
      for (const reference of queue) await complete(reference, by);
    };
    await Promise.all([
      ...Array.from({ length: READS.here }, () => work()),
      ...Array.from({ length: READS.byReader }, () => work(reader)),
    ]);
  });
}
