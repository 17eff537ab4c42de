import { ComponentType } from "react";
import { Application } from "./api";
import { Owners } from "./Owners";
import { Tab, TAB } from "./Tab";

declare const extensionsAPI: {
  registerAppViewExtension(component: ComponentType<{ application: Application }>, title: string, icon: string): void;
  registerSystemLevelExtension(component: ComponentType, title: string, path: string, icon: string): void;
};

extensionsAPI.registerAppViewExtension(Tab, TAB, "fa-layer-group");

// Argo CD hears of a page only once its own root has mounted, and forgets one that is registered sooner.
const root = document.getElementById("app")!;
const observer = new MutationObserver(registerOnceMounted);
function registerOnceMounted() {
  if (root.firstChild) {
    observer.disconnect();
    extensionsAPI.registerSystemLevelExtension(Owners, "CRD owners", "/crd-owners", "fa-layer-group");
  }
}
observer.observe(root, { childList: true });
registerOnceMounted();
