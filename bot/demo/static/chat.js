const $ = (id) => document.getElementById(id);
const QUICK_REACTIONS = [["THUMBSUP", "👍", "赞"], ["ThumbsDown", "👎", "踩"]];

let state, userId, inGroup = false, quoted = null, shownChat, toastTimer;
const drawn = new Map(); // message id -> { signature, node }, so that open panels and selections survive a redraw

const myChats = () => state.chats.filter((chat) => chat.members.includes(userId));
const currentChat = () => myChats().find((chat) => chat.group === inGroup);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function toast(text) {
  Object.assign($("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 3000);
}

async function act(action, query, body) {
  const search = new URLSearchParams({ user: userId, chat: currentChat().id, ...query });
  const response = await fetch(`${action}?${search}`, { method: "POST", body }).catch(() => null);
  if (!response?.ok) {
    toast(response?.status === 413 ? "文件不能超过 100 MB" : "没有发出去，演示可能已经结束");
    return false;
  }
  const answer = await response.json();
  if (answer.toast) toast(answer.toast);
  return true;
}

function avatar(name, kind) {
  return element("span", { className: `avatar ${kind}` }, kind === "bot" ? name[0] : name.slice(0, 2));
}

function quote(message) {
  quoted = message;
  Object.assign($("quoting"), { hidden: !message, textContent: message ? `回复 ${message.name}：${message.preview}` : "" });
  $("text").focus();
}

function messageNode(message) {
  const react = (emoji) => () => act("react", { message: message.id, emoji });
  // The server escapes all text in `html`.
  const bubble = element("div", { className: "bubble", innerHTML: message.html });
  for (const button of bubble.querySelectorAll("[data-button]")) {
    button.onclick = () => act("click", { message: message.id, button: button.dataset.button });
  }
  const reactions = message.reactions.map(({ emoji, sign, name }) =>
    element("button", { className: "reaction", onclick: react(emoji) }, `${sign} ${name}`));
  const tools = element("span", { className: "tools" },
    ...QUICK_REACTIONS.map(([emoji, sign, title]) => element("button", { title, onclick: react(emoji) }, sign)),
    element("button", { onclick: () => quote(message) }, "回复"));
  const quotation = element("span", { className: "quote" }, message.quote && `回复 ${message.quote}`);
  return element("section", { className: `message ${message.bot ? "from-bot" : ""} ${message.sender === userId ? "mine" : ""}` },
    avatar(message.name, message.bot ? "bot" : "person"),
    element("div", { className: "content" },
      element("div", { className: "byline" }, element("span", {}, message.name), quotation, tools),
      bubble,
      element("div", { className: "reactions" }, ...reactions)));
}

function drawMessages(chat) {
  const list = $("messages");
  const switched = shownChat !== chat.id + userId;
  const follow = switched || list.scrollHeight - list.scrollTop - list.clientHeight < 80;
  if (switched) drawn.clear();
  shownChat = chat.id + userId;
  const nodes = chat.messages.map((message) => {
    const signature = JSON.stringify(message);
    if (drawn.get(message.id)?.signature !== signature) drawn.set(message.id, { signature, node: messageNode(message) });
    return drawn.get(message.id).node;
  });
  for (const node of [...list.children]) if (!nodes.includes(node)) node.remove();
  nodes.forEach((node, index) => list.children[index] === node || list.insertBefore(node, list.children[index] ?? null));
  if (follow) list.scrollTop = list.scrollHeight;
}

function choice(selected, choose, ...children) {
  const onclick = () => { choose(); quote(null); draw(); };
  return element("button", { className: selected ? "selected" : "", onclick }, ...children);
}

// Replacing a button between press and release would swallow the click.
function fill(id, nodes) {
  if ($(id).innerHTML !== nodes.map((node) => node.outerHTML).join("")) $(id).replaceChildren(...nodes);
}

function draw() {
  const chat = currentChat();
  fill("users", state.users.map((user) => choice(user.id === userId, () => (userId = user.id), user.name)));
  fill("chats", myChats().map((each) => choice(each === chat, () => (inGroup = each.group),
    avatar(each.name, each.group ? "group" : "bot"),
    element("span", {}, element("b", {}, each.name), element("small", {}, each.messages.at(-1)?.preview ?? "")))));
  fill("suggestions", state.suggestions.map((text) =>
    element("button", { onclick: () => say(inGroup ? `@${state.bot} ${text}` : text) }, text)));
  $("title").textContent = chat.name;
  $("subtitle").textContent = chat.group ? `${state.users.map((user) => user.name).join("、")}和机器人` : "单聊";
  $("text").placeholder = chat.group ? `在群里要 @${state.bot} 它才会回答` : `发给 ${state.bot}`;
  $("mention").hidden = !chat.group;
  drawMessages(chat);
}

function say(text) {
  const message = quoted?.id ?? "";
  quote(null);
  $("messages").scrollTop = $("messages").scrollHeight;
  return act("say", { message }, text);
}

$("composer").onsubmit = async (event) => {
  event.preventDefault();
  const text = $("text").value.trim();
  $("text").value = "";
  if (text && !(await say(text))) $("text").value = text;
};
$("text").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("composer").requestSubmit();
};
$("mention").onclick = () => {
  $("text").value = `@${state.bot} ${$("text").value}`;
  $("text").focus();
};
$("quoting").onclick = () => quote(null);
$("attach").onclick = () => $("file").click();
$("file").onchange = async () => {
  const [file] = $("file").files;
  if (file) await act("upload", { name: file.name }, file);
  $("file").value = "";
};

for (;;) {
  try {
    state = await (await fetch(`state?version=${state?.version ?? ""}`)).json();
  } catch {
    toast("连接断开了，演示可能已经结束");
    await new Promise((resolve) => setTimeout(resolve, 2000));
    continue;
  }
  userId ??= state.users[0].id;
  draw();
}
