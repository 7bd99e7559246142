"""The spider that the crawl tests run, with `scrapy runspider`."""

import scrapy


class SiteSpider(scrapy.Spider):
    name = "site"

    async def start(self):
        # Unlike those made from `start_urls`, this request passes through the dupefilter.
        yield scrapy.Request(self.first)

    def parse(self, response):
        yield from response.follow_all(css="a")
