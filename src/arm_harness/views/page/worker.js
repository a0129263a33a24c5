// Answers a reload with PAGE once the run, and so its server, has gone. The page kept the final state itself.

self.addEventListener("install", () => self.skipWaiting());
self.addEventListener("fetch", (event) => {
  if (event.request.mode !== "navigate") return;
  const kept = () => new Response(PAGE, { headers: { "Content-Type": "text/html; charset=utf-8", "X-Frame-Options": "DENY" } });
  event.respondWith(fetch(event.request).then((response) => (response.ok ? response : kept()), kept));
});
