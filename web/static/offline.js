// The service worker. The build puts BUILD above this line: its name, the files that every visit needs, and the
// further files of each worker. Every file but the page has its build in its name, so a page and a worker of
// different builds never meet.

const scope = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const PREFIX = `plyglass ${scope.registration.scope} `;
/** How long a navigation waits for the host before the cached page is used. */
const NAVIGATION_TIMEOUT_MILLISECONDS = 3000;

const openCache = () => caches.open(PREFIX + BUILD.name);

/**
 * Whether `response` is a file of this build, and not an error or a host's fallback page.
 * @param {Response} response
 */
function isBuildFile(response) {
  const isPage = response.headers.get("content-type")?.startsWith("text/html");
  return response.status === 200 && response.url.includes(`/${BUILD.name}/`) && !isPage;
}

async function cacheEssentials() {
  const cache = await openCache();
  // The HTTP cache may hold the previous build's page, so every file is revalidated.
  await cache.addAll(BUILD.essentials.map((path) => new Request(path, { cache: "no-cache", priority: "low" })));
  const page = await (await cache.match("./"))?.text();
  if (!page?.includes(BUILD.name)) throw new Error(`the host's page does not belong to the build ${BUILD.name}`);
}

async function deleteOldCaches() {
  const oldNames = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== PREFIX + BUILD.name);
  await Promise.all(oldNames.map((name) => caches.delete(name)));
}

/**
 * Caches what a page used before this service worker controlled it.
 * @param {string[]} names URLs, and `worker:NAME` for each worker that was started.
 */
async function cacheUsedFiles(names) {
  const cache = await openCache();
  const urls = names.flatMap((name) => BUILD.workerFiles[name] ?? name).map((url) => new URL(url, location.href).href);
  for (const url of urls.filter((url) => url.startsWith(`${scope.registration.scope}${BUILD.name}/`))) {
    if (await cache.match(url)) continue;
    const response = await fetch(url);
    if (isBuildFile(response)) await cache.put(url, response);
  }
}

/**
 * The host's current page, or the cached one if the host is unreachable, slow or failing.
 * @param {Request} request
 */
async function respondToNavigation(request) {
  const path = new URL(request.url).pathname.replace(/\/index\.html$/, "/");
  const cached = await (await openCache()).match(path);
  const fetched = fetch(request, { cache: "no-cache" });
  if (!cached) return fetched;
  /** @type {Promise<undefined>} */
  const timeout = new Promise((resolve) => setTimeout(resolve, NAVIGATION_TIMEOUT_MILLISECONDS));
  const response = await Promise.race([fetched.catch(() => undefined), timeout]);
  return response && (response.ok || response.type === "opaqueredirect") ? response : cached;
}

/** @param {FetchEvent} event */
async function respondWithFile(event) {
  const cache = await openCache();
  const cached = await cache.match(event.request);
  if (cached) return cached;
  const response = await fetch(event.request);
  if (isBuildFile(response)) event.waitUntil(cache.put(event.request, response.clone()).catch(console.warn));
  return response;
}

scope.addEventListener("install", (event) => event.waitUntil(cacheEssentials()));
scope.addEventListener("activate", (event) => event.waitUntil(deleteOldCaches().then(() => scope.clients.claim())));
scope.addEventListener("message", (event) => event.waitUntil(cacheUsedFiles(event.data).catch(console.warn)));
scope.addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.method === "GET" && request.url.startsWith(scope.registration.scope)) {
    event.respondWith(request.mode === "navigate" ? respondToNavigation(request) : respondWithFile(event));
  }
});
