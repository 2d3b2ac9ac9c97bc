import * as vscode from "vscode";
import { diagnosticOfProblem, noteOwnDiagnostics, SOURCE, uriInWorkspace } from "../diagnostics";
import type { EditorServices } from "../editor-services";

/** Shows the places that failed checks have named, until that check runs again. */
export function showCheckFindings({ hub, context }: EditorServices): void {
  const collection = vscode.languages.createDiagnosticCollection("handbell.checks");
  let shown = "[]";
  context.subscriptions.push(collection);
  hub.follow("checks", async () => {
    const findings = (await hub.request("checkReports", {})).flatMap(({ results }) =>
      results.flatMap(({ name, findings: its }) => its.map((finding) => ({ ...finding, name }))),
    );
    // Setting them again would rebuild their rows under the user's hand.
    if (JSON.stringify(findings) === shown) return;
    shown = JSON.stringify(findings);
    collection.forEach(noteOwnDiagnostics);
    collection.clear();
    for (const [path, its] of Map.groupBy(findings, (finding) => finding.path)) {
      const uri = uriInWorkspace(path);
      if (!uri) continue;
      const diagnostics = its.map(({ line, message, name }) =>
        Object.assign(diagnosticOfProblem({ source: path, line, message, severity: "error" }), {
          source: SOURCE,
          code: name,
        }),
      );
      noteOwnDiagnostics(uri);
      collection.set(uri, diagnostics);
    }
  });
}
