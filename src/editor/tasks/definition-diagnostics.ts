import { dirname } from "node:path";
import * as vscode from "vscode";
import type { Problem } from "../../protocol/context";
import { diagnosticOfProblem, uriInWorkspace } from "../diagnostics";
import type { EditorServices } from "../editor-services";
import { workspaceFolders } from "../hub-link";
import { watchFiles } from "../workspace";

const MAY_BE_DEFINITION = /[\\/]agents?[\\/].*\.md$/i;

/** Mistakes in subagent definitions, on their lines. */
export function showDefinitionProblems({ hub, context }: EditorServices): void {
  const collection = vscode.languages.createDiagnosticCollection("handbell.subagents");
  /** The workspace's watcher does not see the user's own definitions being mended or deleted. */
  const watchedFolders = new Set<string>();
  const update = hub.follow(undefined, async () => {
    const folders = workspaceFolders();
    const found = await Promise.all(
      (folders.length > 0 ? folders : [hub.state.path]).map((cwd) => hub.request("subagents", { cwd })),
    );
    // The user's own definitions come with each folder's answer.
    const problems = new Map<string, Problem>(
      found.flatMap((answer) => answer.problems).map((problem) => [JSON.stringify(problem), problem]),
    );
    collection.clear();
    for (const [source, its] of Map.groupBy(problems.values(), (problem) => problem.source)) {
      collection.set(uriInWorkspace(source) ?? vscode.Uri.file(source), its.map(diagnosticOfProblem));
      const folder = dirname(source);
      if (uriInWorkspace(source) || watchedFolders.has(folder)) continue;
      watchedFolders.add(folder);
      context.subscriptions.push(
        watchFiles(new vscode.RelativePattern(vscode.Uri.file(folder), "*.md"), () => update()),
      );
    }
  });
  const updateFor = (uri: vscode.Uri) => MAY_BE_DEFINITION.test(uri.fsPath) && update();
  context.subscriptions.push(
    collection,
    watchFiles("**/{agent,agents}/**/*.md", updateFor),
    vscode.workspace.onDidSaveTextDocument(({ uri }) => updateFor(uri)),
  );
}
