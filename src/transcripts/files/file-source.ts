import type { TranscriptFormat } from "../../agents/transcript-format";
import { partsOfReference, type TranscriptSource } from "../../agents/transcript-source";
import { realPath, statOf } from "../../platform/files";
import { FileFinder } from "./file-finder";
import { OpenDocument, OpenLines } from "./open-files";
import { TitleLog } from "./title-log";
import { stampFrom, withContent } from "./transcript-content";
import { glanceAt } from "./transcript-glance";
import { describeSkips, type Progress, readFully } from "./transcript-reader";

/** Transcripts that are files, one for each session. */
export function fileSourceFor(format: TranscriptFormat): TranscriptSource<Progress> {
  const partsOf = (reference: string) => (format.subagentOf ? partsOfReference(reference) : { holder: reference });
  return {
    version: format.version,
    roots: (home, env) => format.roots(home, env).map(realPath),
    finderFor: (root, listener) => new FileFinder(root, format, listener),
    referenceTo: realPath,
    stampOf(reference) {
      const stats = statOf(partsOf(reference).holder);
      return stats && stampFrom(stats);
    },
    // Nothing is added to a compressed file.
    endOf: (reference) => statOf(partsOf(reference).holder)?.size ?? 0,
    glance: (path) => glanceAt(format, path),
    read: (path, earlier) => readFully(format, path, earlier),
    describeSkips,
    open(reference, use) {
      const { holder: path, id: subagent } = partsOf(reference);
      return withContent(path, (content) =>
        use(format.isDocument?.(path) ? new OpenDocument(content) : new OpenLines(format, content, subagent)),
      );
    },
    titlesIn: (home) => format.titleLog && new TitleLog(format.titleLog.path(home), format.titleLog),
  };
}
