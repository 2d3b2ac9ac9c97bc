import { createRequire } from "node:module";
import { agentNamed } from "../../agents";
import type { TranscriptReference } from "../../agents/transcript-source";
import type { SearchFilter, SearchPlace } from "../../protocol/requests/reading";
import { glanceAtEach } from "../glances";
import { Indexer, type SearchedTranscript } from "../search/indexer";
import { editorsOf, matchesOf } from "../search/queries";
import { SearchStore } from "../search/store";
import { readWithRows } from "../usage/response-rows";
import type { usageRows } from "../usage/usage-rows";
import { writeBrief } from "./brief";
import { readChanges } from "./changes";
import { exportMarkdown } from "./export";
import { readPage } from "./pages";
import { readLastAnswer, readLastTurn, readPrompts, readTurnOf } from "./turns";

export type Jobs = ReturnType<typeof createJobs>;

/** A bundle of its own, since the prices are more than half of all that this thread could load. */
const loadUsage = (): { usageRows: typeof usageRows } => createRequire(__filename)("./usage-rows.js");

/** What the reader's thread does for the hub. */
export function createJobs(indexPath: string) {
  const store = new SearchStore(indexPath);
  const indexer = new Indexer(store);
  return {
    readPage,
    readChanges,
    exportMarkdown,
    writeBrief,
    loadPrices: () => void loadUsage(),
    usageRows: (...args: Parameters<typeof usageRows>) => loadUsage().usageRows(...args),
    readWithRows: (agent: string, reference: TranscriptReference) => readWithRows(agentNamed(agent), reference),
    glanceAtEach,
    readTurnOf,
    readLastTurn,
    readLastAnswer,
    readPrompts,
    index: (transcripts: SearchedTranscript[], gone: TranscriptReference[]) =>
      store.mending(() => indexer.update(transcripts, gone)),
    sweep: () => store.mending(() => indexer.sweep()),
    search: (text: string, limit: number, filter?: SearchFilter & { in?: SearchPlace }) =>
      store.mending(() => matchesOf(store, text, limit, filter)),
    editorsOf: (path: string, limit: number, filter?: SearchFilter) =>
      store.mending(() => editorsOf(store, path, limit, filter)),
  };
}
