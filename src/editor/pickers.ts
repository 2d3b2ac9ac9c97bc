import { homedir } from "node:os";
import { basename } from "node:path";
import * as vscode from "vscode";
import { age } from "../platform/text";
import type { Session } from "../protocol/session";
import type { AgentSummary } from "../protocol/setup";
import type { Task } from "../protocol/task";
import type { ListedWorktree } from "../protocol/worktrees/overview";
import { CommandRun } from "./command-run";
import { chosen, offer } from "./commands";
import type { EditorServices } from "./editor-services";
import { type HubLink, workspaceFolders } from "./hub-link";
import { showsAllProjects } from "./paged-view";
import { withoutIcons, withoutLinks } from "./plain-text";
import { captionOf, lookOf } from "./session-look";
import { captionOfTask, TASK_LOOKS } from "./task-look";

const MAX_CHOICES = 1000;

/** A command's target: a row of a tree, or an id from a keybinding or another extension. */
export type Target = string | { id: string; agent?: string } | undefined;

export async function pick<Value>(
  placeHolder: string,
  choices: { value: Value; label: string; icon?: string; description?: string; detail?: string }[],
  title?: string,
): Promise<Value> {
  const items = choices.map(({ value, label, icon, description = "", detail }) => ({
    value,
    label: withoutIcons(label),
    iconPath: icon ? new vscode.ThemeIcon(icon.replace("~spin", "")) : undefined,
    description: withoutIcons(description),
    detail: detail && withoutIcons(detail),
  }));
  return (await chosen(vscode.window.showQuickPick(items, { title, placeHolder, matchOnDescription: true }))).value;
}

interface TextOptions {
  value?: string;
  /** What the text is kept under, where the prompt may change or be another's too. */
  draftKey?: string;
  /** Gives what is wrong with a text. By default, only an empty one is refused. */
  validateInput?(text: string): string | undefined;
}

/** The box opens with whatever was last typed in answer to the same question and has not been used. */
export function askText(prompt: string, options: TextOptions = {}): Promise<string> {
  const requireText = (text: string) => (text.trim() ? undefined : "Type something, or press Escape.");
  const { value = "", validateInput } = { validateInput: requireText, ...options };
  const run = CommandRun.current;
  const question = options.draftKey ?? (value ? `${prompt}\n${value}` : prompt);
  const { promise, resolve } = Promise.withResolvers<string | undefined>();
  const box = vscode.window.createInputBox();
  let isAccepted = false;
  const validate = () => {
    box.validationMessage = validateInput?.(box.value);
    return !box.validationMessage;
  };
  box.prompt = withoutLinks(prompt);
  box.value = run?.drafts.for(question) ?? value;
  box.ignoreFocusOut = true;
  // With each key, since a reload closes the box without a word.
  box.onDidChangeValue(() => {
    validate();
    run?.drafts.keep(question, box.value === value ? "" : box.value);
  });
  box.onDidAccept(() => {
    if (isAccepted || !validate()) return;
    isAccepted = true;
    run?.noteTyped(question, box.value);
    resolve(box.value);
    box.dispose();
  });
  // Any other picker closes this one, as Escape does.
  box.onDidHide(() => {
    if (isAccepted) return;
    resolve(undefined);
    box.dispose();
  });
  box.show();
  return chosen(promise);
}

export const NO_SESSION = "This project has no session yet. Run Handbell: New Session… to start one.";
export const NO_TASK = "This project has no such task yet. Run Handbell: Spawn Subagent… to start one.";
export const NO_TERMINAL = "No session runs in a Handbell terminal. Start or adopt one first.";

/** Says so, and gives what to throw to end the command. */
export function nothingToChoose(message: string): Error {
  void offer("info", message);
  return new vscode.CancellationError();
}

/** The session as it is now, since a row may be older. `none` is said if there is none to choose. */
export async function sessionFor(
  services: EditorServices,
  target: Target,
  fits: (session: Session) => unknown,
  none: string,
): Promise<Session> {
  if (typeof target === "string") return services.hub.request("session", { id: target });
  if (target?.id) return services.hub.request("session", { id: target.id, agent: target.agent });
  const choices = await sessionChoices(services, fits);
  if (choices.length === 0) throw nothingToChoose(none);
  return pick("Choose a session", choices);
}

export async function taskFor(
  services: EditorServices,
  target: Target,
  fits: (task: Task) => unknown,
  none: string,
): Promise<Task> {
  const id = typeof target === "string" ? target : target?.id;
  if (id) return services.hub.request("task", { id });
  const choices = await taskChoices(services, fits);
  if (choices.length === 0) throw nothingToChoose(none);
  return services.hub.request("task", { id: (await pick("Choose a task", choices)).id });
}

/** A race's own row, a row of one of its entrants, or its id. */
export type RaceTarget = string | { race?: string } | undefined;

export async function raceFor(
  services: EditorServices,
  target: RaceTarget,
  fits: (task: Task) => unknown,
  none: string,
) {
  const given = typeof target === "string" ? target : target?.race;
  if (given) return given;
  const entrants = await taskChoices(services, (task) => task.race && fits(task));
  const choices = [...Map.groupBy(entrants, ({ value }) => value.race ?? "")].map(([value, its]) => ({
    value,
    label: its.at(-1)?.label ?? "",
    icon: "rocket",
    description: [...new Set(its.map((one) => one.value.entrant))].join(", "),
  }));
  if (choices.length === 0) throw nothingToChoose(none);
  return pick("Choose a race", choices);
}

export async function worktreeChoices({ hub, context }: EditorServices, fits = (_: ListedWorktree): unknown => true) {
  const folders = showsAllProjects(context.workspaceState, "worktrees") ? undefined : workspaceFolders();
  const { worktrees } = await hub.request("listWorktrees", { folders, figures: "known" });
  return worktrees.filter(fits).map((value) => ({
    value,
    label: value.label,
    icon: "git-branch",
    description: [age(value.createdAt), basename(value.checkout), value.id].join(" · "),
  }));
}

export async function sessionChoices(
  { hub, context, remoteSessions }: EditorServices,
  fits: (session: Session) => unknown,
) {
  const folders = showsAllProjects(context.workspaceState, "sessions") ? undefined : workspaceFolders();
  const here = await hub.request("sessions", { folders, order: "urgent", limit: MAX_CHOICES });
  const elsewhere = (await hub.request("sessions", { active: true })).sessions.filter(
    ({ id }) => !here.sessions.some((near) => near.id === id),
  );
  return [...here.sessions, ...elsewhere, ...remoteSessions.reachable].filter(fits).map((value) => ({
    value,
    label: value.title,
    icon: lookOf(value).icon,
    description: captionOf(value, true),
  }));
}

export async function taskChoices({ hub, context }: EditorServices, fits: (task: Task) => unknown) {
  const folders = showsAllProjects(context.workspaceState, "tasks") ? undefined : workspaceFolders();
  return (await hub.request("tasks", { folders, limit: MAX_CHOICES, brief: true })).tasks.filter(fits).map((value) => ({
    value,
    label: value.description,
    icon: TASK_LOOKS[value.state].icon,
    // The entrants of a race differ in nothing else, and a long answer would push it out of sight.
    description: value.race ? `${value.agent} · ${captionOfTask(value)}` : captionOfTask(value),
  }));
}

/** With none installed all are offered, and choosing one says how to install it. */
export async function pickAgent(hub: HubLink, preferred?: string, host?: string): Promise<AgentSummary> {
  const all = await hub.request("agents", {}, host);
  const installed = all
    .filter((agent) => agent.installed)
    .sort((a, b) => Number(b.id === preferred) - Number(a.id === preferred));
  if (installed[0] && installed.length === 1) return installed[0];
  const choices = (installed.length > 0 ? installed : all).map((value) => ({
    value,
    label: value.label,
    description: value.installed ? "" : "not found",
  }));
  return pick(host ? `Choose an agent on ${host}` : "Choose an agent", choices);
}

export async function pickWorkspaceFolder(near?: vscode.Uri): Promise<string> {
  const holder = near && vscode.workspace.getWorkspaceFolder(near);
  const [first, second] = workspaceFolders();
  if (holder || (first && !second)) return holder?.uri.fsPath ?? first ?? "";
  return first ? (await chosen(vscode.window.showWorkspaceFolderPick())).uri.fsPath : pickAnyFolder("Work Here");
}

export async function pickAnyFolder(openLabel: string): Promise<string> {
  const defaultUri = vscode.Uri.file(workspaceFolders()[0] ?? homedir());
  const dialog = vscode.window.showOpenDialog({ canSelectFiles: false, canSelectFolders: true, openLabel, defaultUri });
  return (await chosen(dialog.then((uris) => uris?.[0]))).fsPath;
}
