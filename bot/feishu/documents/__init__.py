"""Wiki spaces, Drive folders and document links as sources."""

from bot.feishu.documents.connector import FeishuDocuments

__all__ = ["FeishuDocuments"]
