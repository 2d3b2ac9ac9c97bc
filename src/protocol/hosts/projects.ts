import { basename } from "node:path";

/** A project lies at another path on each machine, and is known by its folder's name. */
export const projectsIn = (folders: string[]) => folders.map((folder) => basename(folder));

export const isOfProjects = (cwd: string, projects: string[]) => cwd.split("/").some((name) => projects.includes(name));
