"""A window that shows pictures at the pace of the game."""

import numpy as np

from soccer_envs.canvas import pygame

KEYS = ("up", "down", "left", "right", "a", "d", "s", "space")


class Window:
    def __init__(self, title: str, fps: float) -> None:
        self._title = title
        self._fps = fps
        self._clock = pygame.time.Clock()
        self._window: pygame.Window | None = None
        self.closed = False

    def show(self, picture: np.ndarray) -> None:
        """Does nothing once the user has closed the window."""
        if self.closed:
            return
        size = picture.shape[1], picture.shape[0]
        if self._window is None:
            pygame.display.init()
            self._window = pygame.Window(self._title, size)
        self._window.get_surface().blit(pygame.image.frombuffer(picture.tobytes(), size, "RGB"))
        self._window.flip()
        self._clock.tick(self._fps)
        if any(event.type == pygame.WINDOWCLOSE and event.window is self._window for event in pygame.event.get()):
            self.close()

    def pressed(self) -> set[str]:
        """Which of the keys that games use are down."""
        if self._window is None:
            return set()
        down = pygame.key.get_pressed()
        return {name for name in KEYS if down[pygame.key.key_code(name)]}

    def close(self) -> None:
        self.closed = True
        if self._window is not None:
            self._window.destroy()
            self._window = None
