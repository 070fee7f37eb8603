"""A window that shows pictures at the pace of the game."""

import os
import warnings

import numpy as np

from soccer_envs.core.canvas import pygame

KEYS = ("up", "down", "left", "right", "a", "d", "s", "space")


class Window:
    def __init__(self, title: str, fps: float) -> None:
        self._title = title
        self._fps = fps
        self._clock = pygame.time.Clock()
        self._window: pygame.Window | None = None
        self.closed = False

    def show(self, picture: np.ndarray) -> None:
        """Show a (height, width, 3) picture. Does nothing once the user has closed the window or pressed Escape."""
        if self.closed:
            return
        size = picture.shape[1], picture.shape[0]
        if self._window is None:
            os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # SDL would swallow SIGTERM.
            pygame.display.init()
            if pygame.display.get_driver() == "offscreen" and "SDL_VIDEODRIVER" not in os.environ:
                warnings.warn('there is no display to show a window on: use render_mode="rgb_array"', stacklevel=2)
            self._window = pygame.Window(self._title, size)
        self._window.get_surface().blit(pygame.image.frombuffer(picture.tobytes(), size, "RGB"), (0, 0))
        self._window.flip()
        self._clock.tick(self._fps)
        for event in pygame.event.get():
            escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
            if (escape or event.type == pygame.WINDOWCLOSE) and event.window is self._window:
                self.close()

    def pressed(self) -> set[str]:
        """The names, among `KEYS`, of the keys that are down."""
        if self._window is None:
            return set()
        down = pygame.key.get_pressed()
        return {name for name in KEYS if down[pygame.key.key_code(name)]}

    def close(self) -> None:
        self.closed = True
        if self._window is not None:
            self._window.destroy()
            self._window = None
