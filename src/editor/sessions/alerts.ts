// What reaches a user who is in another application.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { messageOf } from "../../platform/errors";
import { POWERSHELL } from "../../platform/windows/programs";

const TIMEOUT_MS = 10_000;
/** Sessions that ring one after another make one sound. */
const QUIET_MS = 3000;
const IN_POWERSHELL = [POWERSHELL, "-NoProfile", "-NonInteractive", "-Command"];
const BALLOON = `Add-Type -AssemblyName System.Windows.Forms, System.Drawing; $n = New-Object System.Windows.Forms.NotifyIcon;
  $n.Icon = [System.Drawing.SystemIcons]::Information; $n.Visible = $true;
  $n.ShowBalloonTip(6000, 'Handbell', $env:HANDBELL_TEXT, 'None'); Start-Sleep 7; $n.Dispose()`;

let lastChimeAt = Number.NEGATIVE_INFINITY;

/** Whether this extension runs on the machine at which the user sits. */
export function isLocalWindow(): boolean {
  return vscode.env.remoteName === undefined && vscode.env.uiKind === vscode.UIKind.Desktop;
}

export async function chime(extension: vscode.Uri, log: vscode.LogOutputChannel): Promise<void> {
  if (performance.now() - lastChimeAt < QUIET_MS) return;
  lastChimeAt = performance.now();
  const sound = vscode.Uri.joinPath(extension, "media", "chime.wav");
  const players: Partial<Record<NodeJS.Platform, string[][]>> = {
    darwin: [["afplay", sound.fsPath]],
    win32: [[...IN_POWERSHELL, "(New-Object Media.SoundPlayer $env:HANDBELL_TEXT).PlaySync()"]],
    linux: ["paplay", "pw-play", "aplay"].map((player) => [player, sound.fsPath]),
  };
  for (const player of isLocalWindow() ? (players[process.platform] ?? []) : []) {
    if (await run(player, sound.fsPath).catch(() => undefined)) return;
  }
  log.info(`Chime: ${await playInWindow(sound)}`);
}

export function notifySystem(text: string, log: vscode.LogOutputChannel): void {
  const script = ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];
  const notifiers: Partial<Record<NodeJS.Platform, string[]>> = {
    darwin: ["osascript", ...script.flatMap((line) => ["-e", line]), "Handbell", text],
    win32: [...IN_POWERSHELL, BALLOON],
  };
  // Linux notifications take markup and backslash escapes.
  const literal = text.replace(/[&<>\\]/g, (character) => `&#${character.charCodeAt(0)};`);
  run(notifiers[process.platform] ?? ["notify-send", "--app-name=Handbell", "--", "Handbell", literal], text).catch(
    (error) => log.warn(`Could not show a system notification: ${messageOf(error)}`),
  );
}

/** PowerShell gets its text through the environment, so that it is never parsed. */
function run([program = "", ...args]: string[], text: string): Promise<unknown> {
  return promisify(execFile)(program, args, {
    env: { ...process.env, HANDBELL_TEXT: text },
    timeout: TIMEOUT_MS,
    windowsHide: true,
  });
}

/** Over a remote connection only a webview runs on the user's side. Its tab has a column to itself, while they are away. */
function playInWindow(sound: vscode.Uri): Promise<string> {
  const place = { viewColumn: vscode.window.tabGroups.all.length + 1, preserveFocus: true };
  const panel = vscode.window.createWebviewPanel("handbell.chime", "Handbell", place, {
    enableScripts: true,
    localResourceRoots: [vscode.Uri.joinPath(sound, "..")],
  });
  const nonce = randomUUID();
  panel.webview.html = `<!DOCTYPE html>
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; media-src ${panel.webview.cspSource}; script-src 'nonce-${nonce}'">
    <audio src="${panel.webview.asWebviewUri(sound)}"></audio>
    <script nonce="${nonce}">
      const editor = acquireVsCodeApi();
      const audio = document.querySelector("audio");
      audio.onended = () => editor.postMessage("played");
      audio.play().catch((error) => editor.postMessage(String(error)));
    </script>`;
  const { promise, resolve } = Promise.withResolvers<string>();
  panel.webview.onDidReceiveMessage(resolve);
  setTimeout(resolve, TIMEOUT_MS, "the window did not play it in time");
  const watching = vscode.window.onDidChangeWindowState(({ focused }) => focused && resolve("the user came back"));
  return promise.finally(() => vscode.Disposable.from(watching, panel).dispose());
}
