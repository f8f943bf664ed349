// It hands OpenCode the project's briefing, and tells Reverie when a turn begins and ends.
import { spawn, spawnSync } from "node:child_process"

const COMMAND = __COMMAND__
const HOME = __HOME__
const TIMEOUT_MS = 10_000
const TOOLS_MS = 3000
// A briefing stays the same while its session is in use, since a change would void the model's prompt cache.
const IDLE_MS = 10 * 60_000

const briefings = new Map()
const inTurn = new Set()

const hookArguments = (event) => [...COMMAND.slice(1), "hook", "opencode", event, "--home", HOME]
const hookInput = (session, folder) => JSON.stringify({ session_id: session, cwd: folder })
const hookOptions = { timeout: TIMEOUT_MS, windowsHide: true, stdio: ["pipe", "pipe", "ignore"] }

// Whatever goes wrong, the session goes on without a briefing.
function fetchBriefing(session, folder) {
  const output = new Promise((resolve, reject) => {
    const hook = spawn(COMMAND[0], hookArguments("SessionStart"), hookOptions)
    let text = ""
    hook.on("error", reject)
    hook.on("close", () => resolve(text))
    hook.stdout.on("data", (piece) => (text += piece))
    hook.stdin.on("error", reject)
    hook.stdin.end(hookInput(session, folder))
  })
  return output.then((text) => JSON.parse(text).hookSpecificOutput.additionalContext).catch(() => "")
}

function briefingFor(session, folder) {
  // The session may now call Reverie's tools. If the hook fails, the next request tells it again.
  if (!inTurn.has(session) && tell("TurnStart", session, folder)) inTurn.add(session)
  for (const [other, kept] of briefings) {
    if (Date.now() - kept.usedAt > IDLE_MS) briefings.delete(other)
  }
  const text = briefings.get(session)?.text ?? fetchBriefing(session, folder)
  briefings.set(session, { text, usedAt: Date.now() })
  return text
}

async function waitForTools(context) {
  for (const until = Date.now() + TOOLS_MS; Date.now() < until; ) {
    if ((await context.tool.list()).some((tool) => tool.id.startsWith("reverie"))) return
    await new Promise((resolve) => setTimeout(resolve, 25))
  }
}

// This blocks, because `opencode run` exits as soon as its session is idle.
function tell(event, session, folder) {
  return spawnSync(COMMAND[0], hookArguments(event), { ...hookOptions, input: hookInput(session, folder) }).status === 0
}

function endTurn(session, folder) {
  inTurn.delete(session)
  tell("Stop", session, folder)
}

export default {
  id: "reverie",

  // OpenCode 1.
  async server({ directory }) {
    return {
      async "experimental.chat.system.transform"({ sessionID }, { system }) {
        if (system[0]?.startsWith("You are a title generator")) return
        const text = sessionID && (await briefingFor(sessionID, directory))
        // Some providers take only one system message.
        if (text) system.push([system.pop(), text].filter(Boolean).join("\n\n"))
      },
      async event({ event }) {
        if (event.type === "session.compacted") briefings.delete(event.properties.sessionID)
        if (event.type === "session.idle") endTurn(event.properties.sessionID, directory)
      },
    }
  },

  // OpenCode 2.
  async setup(context) {
    if (!context.session?.hook) return // OpenCode 1 calls this too, with less.
    const { directory } = context.location
    // The tools are offered directly, and from the first request, which does not otherwise wait for a server.
    await context.mcp.transform((servers) => {
      if (servers.get("reverie")) servers.update("reverie", (server) => void (server.codemode ??= false))
    })
    let toolsReady
    await context.session.hook("prompt", () => (toolsReady ??= waitForTools(context).catch(() => {})))
    const sessionsHere = new Set()
    await context.session.hook("context", async ({ sessionID, system }) => {
      sessionsHere.add(sessionID)
      const text = await briefingFor(sessionID, directory)
      if (text) system.push({ type: "text", text })
    })
    const unloading = new AbortController()
    const follow = async () => {
      for await (const { type, data } of context.event.subscribe({ signal: unloading.signal })) {
        if (type === "session.compaction.ended") briefings.delete(data.sessionID)
        const hasEnded = /^session\.execution\.(succeeded|failed|interrupted)$/.test(type)
        if (hasEnded && sessionsHere.delete(data.sessionID)) endTurn(data.sessionID, directory)
      }
    }
    follow().catch(() => {})
    return () => unloading.abort()
  },
}
