import { serveJobs } from "../../platform/installation/job-thread";
import { queryHere } from "./database/queries";

serveJobs({ query: queryHere });
